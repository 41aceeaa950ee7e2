import { randomUUID } from "node:crypto";
import { digest } from "../../base/digest.ts";
import { oneLine, shorten } from "../../base/text.ts";
import type { Branch, Chat } from "../../chat/chat.ts";
import { BranchPoint } from "../../chat/chat.ts";
import { limits } from "../../chat/limits.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { TurnTerms } from "../../chat/starter.ts";
import type { Prompt, Turn } from "../../chat/turn.ts";
import { Resend } from "../../chat/turn.ts";
import { checkReplacement, quoted } from "../../prompts/check.ts";
import { recordBranchCause } from "../../store/bindings.ts";
import { entryAt } from "../../store/branch-point.ts";
import { moveHead, readAbandonedHeads } from "../../store/branches.ts";
import { announceChat, readChatRow, readForkTitles, readLivingChat, updateChat } from "../../store/chats.ts";
import { readEntry } from "../../store/entries.ts";
import { insertFork } from "../../store/forks.ts";
import { reportEndedTasks } from "../../store/log.ts";
import { readPrompts, readUntakenPrompts } from "../../store/prompts.ts";
import type { Database } from "../../store/schema/tables.ts";
import { now } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import { readTurnRow } from "../../store/turns.ts";
import { titleOfFork } from "../../wording/distinct-names.ts";
import { readRetryTerms } from "../../workspace/turn-terms.ts";
import type { ApiDeps } from "./deps.ts";
import { findEarlier, storePrompt } from "./send.ts";
import { cancelQueuedTurns } from "./turns.ts";

/** Makes a chat that shares the parent's entries up to a point. Nothing is copied. */
export function forkChat({ store }: ApiDeps, parentId: string, input: BranchPoint): Promise<Chat> {
  const point = parse(BranchPoint, input);
  return store.write(
    async (transaction) => {
      const { db } = transaction;
      const parent = await readLivingChat(db, parentId);
      const title = parent.title && titleOfFork(parent.title, await readForkTitles(db, parent.projectId));
      const headId = await entryAt(db, parent, point);
      return announceChat(transaction, await insertFork(db, parent, { title, headId }));
    },
    { chatId: parentId },
  );
}

export function rewindChat(deps: ApiDeps, chatId: string, input: BranchPoint): Promise<Chat> {
  return rewindThen(deps, chatId, parse(BranchPoint, input), (transaction) => announceChat(transaction, chatId));
}

/** A chat resends one at a time, or a simultaneous copy would stop the turn that the first had just started. */
export function resendTurn(...request: Parameters<typeof rewindAndSend>): Promise<Turn> {
  const [deps, chatId] = request;
  return deps.coordinator.withLock(`resend ${chatId}`, () => rewindAndSend(...request));
}

/** Rewinds to before a turn and sends its prompt again, in one transaction. */
export async function rewindAndSend(
  deps: ApiDeps,
  chatId: string,
  input: Resend,
  idempotencyKey?: string,
  terms?: TurnTerms,
  waitingUntil?: string,
): Promise<Turn> {
  const { turn: turnId, text, model } = parse(Resend, input);
  const { db } = deps.store;
  const receipt = {
    idempotencyKey: idempotencyKey ?? null,
    requestDigest: digest(turnId, text && quoted(text, terms), model),
  };
  const earlier =
    idempotencyKey === undefined ? null : await findEarlier(db, chatId, idempotencyKey, receipt.requestDigest);
  if (earlier) return earlier;
  const repeated = await readTurnRow(db, turnId);
  const [old, ...corrections] = await readTakenPrompts(db, turnId);
  if (!old)
    throw new Problem(
      "invalid",
      "That turn has no prompt: the agent started it, or it went on from another.",
      "Rewind instead.",
    );
  deps.catalog.resolve(model ?? (await readLivingChat(db, chatId)).model);
  // A host's prompt is stored as it came, since no `@path` in it is read during the host's own turn.
  const untrusted = terms?.untrusted || (text === undefined && repeated.origin === "host");
  // The steps that the corrections came between will not be the same, so the agent gets them from the start.
  const whole = [text ?? old.text, ...corrections.map((correction) => correction.text)].join("\n\n");
  const checked = await checkReplacement(deps, chatId, { text: whole, model }, { untrusted });
  const prompt = { id: randomUUID(), text: checked, files: [old, ...corrections].flatMap(({ files }) => files) };
  return rewindThen(deps, chatId, { beforeTurn: turnId }, async (transaction) => {
    const bounded = await readRetryTerms(transaction.db, chatId, repeated, terms ?? {});
    return storePrompt(deps, transaction, chatId, prompt, { model, receipt, terms: bounded, waitingUntil });
  });
}

/** A steering prompt that was not taken in counts as queued. */
async function readTakenPrompts(db: Database, turnId: string): Promise<Prompt[]> {
  const prompts = await readPrompts(db, turnId);
  const untaken = await readUntakenPrompts(db, turnId);
  return prompts.filter(({ id }) => !untaken.includes(id));
}

/** The running turn is stopped and the queued ones are cancelled: they were meant for the branch that is left. */
async function rewindThen<T extends Chat | Turn>(
  deps: ApiDeps,
  chatId: string,
  point: BranchPoint,
  then: (transaction: Transaction) => Promise<T>,
): Promise<T> {
  const { store, workers } = deps;
  // A bad point is refused before anything is stopped.
  await entryAt(store.db, await readLivingChat(store.db, chatId), point);
  const cancelled = await cancelQueuedTurns(deps, chatId);
  const background = await workers.backgroundOf(chatId);
  return workers.of(chatId).exclusive("branch_diverged", async (lease) => {
    // The queue is cancelled again, for a prompt that came too late to steer the turn that was just stopped.
    cancelled.push(...(await cancelQueuedTurns(deps, chatId)));
    const rewind = async (transaction: Transaction): Promise<T> => {
      const { db, emit } = transaction;
      const chat = await readLivingChat(db, chatId);
      await moveHead(db, chatId, chat.headId, await entryAt(db, chat, point));
      await recordBranchCause(db, chatId, "branch_diverged");
      await updateChat(db, chatId, { updatedAt: now() });
      await emit(chatId, { type: "rewound" });
      await reportEndedTasks(transaction, chatId, background?.tasks ?? []);
      return then(transaction);
    };
    return { ...(await store.write(rewind, { lease, durable: true })), cancelled };
  });
}

/** Returns the current branch and those that rewinds left behind, newest first. */
export async function listBranches({ store: { db } }: ApiDeps, chatId: string): Promise<Branch[]> {
  const { headId } = await readChatRow(db, chatId);
  const heads = [...(headId === null ? [] : [headId]), ...(await readAbandonedHeads(db, chatId))];
  const branches = heads.map(async (headEntry): Promise<Branch> => {
    const { turnId, createdAt } = await readEntry(db, headEntry);
    const [prompt] = await readPrompts(db, turnId);
    const lastPrompt = oneLine(shorten(prompt?.text ?? "", limits.labelChars));
    return { headEntry, current: headEntry === headId, lastTurnId: turnId, lastPrompt, updatedAt: createdAt };
  });
  return (await Promise.all(branches)).sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
}
