import { shorten } from "../../base/text.ts";
import type { Chat } from "../../chat/chat.ts";
import { limits } from "../../chat/limits.ts";
import type { TriggerEvent } from "../../chat/trigger.ts";
import type { Turn } from "../../chat/turn.ts";
import { findLastEndedTurn, wasArchivedBefore } from "../../store/automation/activity.ts";
import { isCuratorChat } from "../../store/automation/curators.ts";
import { hasRunIn } from "../../store/automation/trigger-runs.ts";
import { readListeners, readTrigger, type TriggerRow, updateTrigger } from "../../store/automation/triggers.ts";
import { readChatRow } from "../../store/chats.ts";
import { now } from "../../store/schema/tables.ts";
import { turnOf } from "../../store/turns.ts";
import { timeIn } from "../alarm.ts";
import type { AutomationContext } from "../deps.ts";
import { type Firing, recordFiring } from "./firing.ts";
import { advanceRuns } from "./runs.ts";

/** Only a turn that was sent from outside is an event. Otherwise two triggers could fire each other for ever. */
const origins: Turn["origin"][] = ["user", "token"];

function statusesOf(event: TriggerEvent | null): Turn["status"][] {
  return event === "turn_ended" ? ["done"] : ["failed", "interrupted"];
}

export async function handleTurnEnd(deps: AutomationContext, turn: Turn): Promise<void> {
  const { db } = deps.store;
  const event = (["turn_ended", "turn_failed"] as const).find((each) => statusesOf(each).includes(turn.status));
  if (!event || !origins.includes(turn.origin)) return;
  const { projectId } = await readChatRow(db, turn.chatId);
  for (const listener of await readListeners(db, [event], projectId)) await fireOnTurn(deps, listener, turn);
}

/** Turns also end in a command that works in process, and in a crash. */
export async function handleMissedTurns(deps: AutomationContext): Promise<void> {
  const { db } = deps.store;
  for (const listener of await readListeners(db, ["turn_ended", "turn_failed"])) {
    const { projectId, heardUntil: after, event } = listener;
    const row = await findLastEndedTurn(db, { projectId, after, origins, statuses: statusesOf(event) });
    // One that has only just ended is being handled by the server that ended it.
    const isMissed = !deps.coordinator.isShared || (row?.endedAt ?? "") < timeIn(-limits.lateRunMs);
    if (row) await fireOnTurn(deps, listener, await turnOf(db, row), isMissed);
  }
}

export async function handleArchivedChat(deps: AutomationContext, chat: Chat, eventId: number): Promise<void> {
  const { db } = deps.store;
  const listeners = await readListeners(db, ["chat_archived"], chat.projectId);
  if (listeners.length === 0 || (await wasArchivedBefore(db, chat.id, eventId))) return;
  if ((await hasRunIn(db, chat.id)) || (await isCuratorChat(db, chat.id))) return;
  const data = JSON.stringify({ event: "chat_archived", chatId: chat.id, title: chat.title }, null, 2);
  for (const { id } of listeners) await fire(deps, id, { name: `${chat.id} ${eventId}`, data }, now());
}

async function fireOnTurn(
  deps: AutomationContext,
  { id, event }: TriggerRow,
  turn: Turn,
  isMissed = false,
): Promise<void> {
  const { id: turnId, chatId, status, error } = turn;
  const { title } = await readChatRow(deps.store.db, chatId);
  const prompt = shorten(turn.prompts.map(({ text }) => text).join("\n\n"), limits.eventExcerptChars);
  const reply = shorten(turn.reply ?? "", limits.eventExcerptChars);
  const data = JSON.stringify({ event, chatId, title, turnId, status, prompt, reply, error }, null, 2);
  await fire(deps, id, { name: turnId, data, isMissed }, turn.endedAt ?? now());
}

async function fire(
  deps: AutomationContext,
  id: string,
  firing: Omit<Firing, "cause">,
  heardUntil: string,
): Promise<void> {
  await deps.store.write(
    async ({ db }) => {
      await recordFiring(db, await readTrigger(db, id), { ...firing, cause: "event" });
      await updateTrigger(db, id, { heardUntil });
    },
    { area: "triggers" },
  );
  deps.tasks.do(() => advanceRuns(deps, id));
}
