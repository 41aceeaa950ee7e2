import type { Channel } from "../../chat/notification.ts";
import type { Trigger, TriggerRun } from "../../chat/trigger.ts";

type Flag = number;
type Json = string;

export interface AutomationTables {
  triggers: Omit<Trigger, "prompt" | "githubEvents" | "webhook" | "paused"> & {
    prompt: Json;
    githubEvents: Json | null;
    webhook: Flag;
    paused: Flag;
    secret: string | null;
    /** Events up to this time need no run: they have had one, or came before it was listening. */
    heardUntil: string;
  };
  triggerRuns: Omit<TriggerRun, "detail"> & {
    position: number;
    /** Names what fired it, so that the same thing cannot fire it again. */
    firing: string;
    detail: Json | null;
    /** What to send, until it has been sent. */
    prompt: Json | null;
  };
  curators: {
    projectId: string;
    enabled: Flag;
    model: string | null;
    quietMinutes: number;
    startWithOverview: Flag;
    chatId: string | null;
    /** The place of the last turn that it has read. */
    readUntil: string | null;
    /** Its own part of OVERVIEW.md as it left it, by which it knows what a person has written there since. */
    overview: Json | null;
    /** The run that is under way. */
    job: Json | null;
    nextRunAt: string | null;
    lastRunAt: string | null;
    error: Json | null;
  };
  channels: Omit<Channel, "host" | "kinds"> & {
    url: string;
    kinds: Json;
    secret: string;
    keys: Json | null;
    /** It is deleted with the device or the token that it names. */
    deviceId: string | null;
    tokenId: string | null;
    /** A push channel whose browser is not known gets nothing, until a signed-in one adds it again. */
    unclaimed: Flag;
  };
  deliveries: {
    id: string;
    channelId: string;
    chatId: string | null;
    notification: Json;
    tries: number;
    nextTryAt: string;
    createdAt: string;
  };
}
