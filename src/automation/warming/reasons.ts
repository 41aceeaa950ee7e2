import type { Task } from "../../chat/event.ts";
import { limits } from "../../chat/limits.ts";
import type { Message } from "../../chat/message.ts";
import { splitModelId, withoutDate } from "../../chat/model.ts";
import type { RefreshReason } from "../../continuity/refresh-policy.ts";
import { readChildren } from "../../store/automation/children.ts";
import { readDueBy } from "../../store/automation/triggers.ts";
import { readWakeUps } from "../../store/automation/wake-ups.ts";
import { readModelsUpTo } from "../../store/automation/warming.ts";
import { hasDraft } from "../../store/history/drafts.ts";
import { heldBy } from "../../store/queue.ts";
import type { Database } from "../../store/schema/tables.ts";
import { readTurnRows } from "../../store/turns.ts";
import { timeIn } from "../alarm.ts";
import { owesResult } from "../self-driving/results-to-come.ts";
import type { WarmCache } from "./caches.ts";
import type { WarmingDeps } from "./deps.ts";

/** Gathers all that makes another request on this cache likely. */
export async function readReasons(deps: WarmingDeps, cache: WarmCache, keptUntil?: number): Promise<RefreshReason[]> {
  const { db } = deps.store;
  const { chat } = cache.context;
  const isChatsOwn = withoutDate(chat.model) === cache.entry.model;
  const isVisiting = cache.awayOn !== null && (isChatsOwn || (await isOnVisit(db, cache, cache.awayOn)));
  const isNext = cache.awayOn === null || isChatsOwn;
  const reasons: RefreshReason[] = [];
  if (keptUntil !== undefined && (isNext || isVisiting)) reasons.push({ kind: "kept", until: keptUntil });
  if (cache.isOnlyOnRequest) return reasons;
  if (isVisiting) reasons.push({ kind: "visit" });
  if (cache.awayOn === null && (await expectsRequest(deps, cache))) reasons.push({ kind: "turn" });
  // The composer sends to the chat's own model.
  if (isChatsOwn && (await isPersonThere(deps, cache))) reasons.push({ kind: "person" });
  return [...reasons, ...(await readDueTimes(db, cache)).map((at) => ({ kind: "due", at }) as const)];
}

export function isPromptedByPerson({ turn }: WarmCache): boolean {
  return turn.origin === "user" || turn.origin === "agent";
}

/** A draft may lie for weeks in a chat that a trigger drives. */
async function isPersonThere({ store, viewers }: WarmingDeps, cache: WarmCache): Promise<boolean> {
  const chatId = cache.context.chat.id;
  return viewers.areLookingAt(chatId) || (isPromptedByPerson(cache) && (await hasDraft(store.db, chatId)));
}

/** A running turn waits for an approval, an answer, a command or a subagent. After its end, so may the chat. */
async function expectsRequest({ store, control }: WarmingDeps, { context, lastMessages }: WarmCache): Promise<boolean> {
  const { db } = store;
  const chatId = context.chat.id;
  if ((await readTurnRows(db, { status: "running", chatId, limit: 1 })).length > 0) return true;
  const background = await control.backgroundOf(chatId);
  if (background?.busy || background?.tasks.some((task) => isAwaited(task, lastMessages))) return true;
  for (const child of await readChildren(db, chatId)) if (await owesResult(db, child.chatId, chatId)) return true;
  return false;
}

/** A command that the last turn neither started nor looked at is likely a dev server, for whose end nobody waits. */
function isAwaited({ id, kind }: Task, lastMessages: Message[]): boolean {
  return kind === "agent" || lastMessages.some(({ blocks }) => JSON.stringify(blocks).includes(id));
}

/** A chat that has come back from a visit is not visiting its usual provider. */
async function isOnVisit(db: Database, { turn }: WarmCache, awayOn: string): Promise<boolean> {
  const [own, other] = [turn.model, awayOn].map((model) => splitModelId(model).provider);
  const providers = (await readModelsUpTo(db, turn)).map((model) => splitModelId(model).provider);
  const count = (provider?: string): number => providers.filter((each) => each === provider).length;
  return own !== other && count(own) > count(other);
}

/** Gives the times of the prompts that are queued or scheduled for this cache's model. */
async function readDueTimes(db: Database, { entry, context: { chat } }: WarmCache): Promise<number[]> {
  const queued = await readTurnRows(db, { status: "queued", chatId: chat.id });
  const triggers = await readDueBy(db, timeIn(limits.keepWarmMinutes * 60_000));
  const prompts = [
    ...queued.flatMap((turn) => (heldBy(turn) ? [] : { model: turn.model, at: turn.waitingUntil ?? timeIn(0) })),
    ...(await readWakeUps(db, chat.id)).map(({ dueAt }) => ({ model: null, at: dueAt })),
    ...triggers.flatMap(({ runIn, chatId, model, nextRunAt }) =>
      runIn === "standing" && chatId === chat.id && nextRunAt ? { model, at: nextRunAt } : [],
    ),
  ];
  return prompts.flatMap(({ model, at }) => (withoutDate(model ?? chat.model) === entry.model ? Date.parse(at) : []));
}
