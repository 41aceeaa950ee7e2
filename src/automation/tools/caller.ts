import type { Access } from "../../access/access.ts";
import { withoutUndefined } from "../../base/without-undefined.ts";
import type { BranchPoint, Chat } from "../../chat/chat.ts";
import type { Permissions } from "../../chat/project.ts";
import type { WakeUp } from "../../chat/self-driving.ts";
import type { Trigger, TriggerChanges } from "../../chat/trigger.ts";
import type { Turn } from "../../chat/turn.ts";
import type { History } from "../../history/history.ts";
import type { Projects } from "../../projects/projects.ts";
import type { Triggers } from "../triggers/triggers.ts";

/** All that tools are built on. */
export type Backend = Projects & Pick<History, "search" | "locateMessage"> & { triggers: Triggers };

export interface ChatStart {
  title?: string;
  model?: string;
  permissions?: Permissions;
  /** Its first message, if one is to follow at once. */
  text?: string;
}

/** Who calls a tool: an outside client, or an agent from within its chat. They differ in what is done here. */
export interface Caller {
  app: Backend;
  access: Access;
  /** What a tool works on where no id is given. */
  home: { projectId?: string; chatId?: string };
  createChat(projectId: string, start: ChatStart): Promise<Chat>;
  forkChat(source: Chat, point: BranchPoint, start: ChatStart): Promise<Chat>;
  send(chat: Chat, message: { text: string; model?: string; idempotencyKey?: string }): Promise<Turn>;
  /** Gives the turn once it has ended, or as it stands when the caller may wait no longer. */
  wait(turnId: string, seconds: number, signal: AbortSignal): Promise<Turn>;
  stop(chat: Chat, withChildren: boolean): Promise<void>;
  archive(chat: Chat, archived: boolean): Promise<Chat>;
  /** Returns what is stored of the settings that it gives a new trigger, or the one that stands as `before`. */
  triggerSettings<Settings extends TriggerChanges>(settings: Settings, before?: Trigger): Promise<Settings>;
}

export interface AgentCaller extends Caller {
  scheduleWakeUp(seconds: number, text: string): Promise<WakeUp>;
  cancelWakeUp(id: string): Promise<void>;
}

/**
 * Resuming counts too. Any other change could bring the caller's own words into a run: as its prompt, payload or
 * history.
 */
export function onlyPauses(changes: TriggerChanges): boolean {
  return Object.keys(withoutUndefined(changes)).every((key) => key === "paused");
}
