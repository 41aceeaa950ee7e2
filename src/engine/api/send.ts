import { randomUUID } from "node:crypto";
import { digest } from "../../base/digest.ts";
import { titleFrom } from "../../chat/chat.ts";
import { limits } from "../../chat/limits.ts";
import { Problem, parse } from "../../chat/problem.ts";
import { TurnTerms } from "../../chat/starter.ts";
import type { Prompt, Turn } from "../../chat/turn.ts";
import { NewTurn } from "../../chat/turn.ts";
import type { ChatCommand } from "../../prompts/chat-commands.ts";
import { checkPrompt, quoted } from "../../prompts/check.ts";
import { checkSignIns } from "../../providers/sign-ins.ts";
import type { ChatRow } from "../../store/chats.ts";
import { announceChat, readLivingChat, requireLiving, updateChat } from "../../store/chats.ts";
import { announceTurn } from "../../store/log.ts";
import type { Receipt } from "../../store/prompts.ts";
import { canBeSteered, findReceipt, insertPrompt } from "../../store/prompts.ts";
import type { Database } from "../../store/schema/tables.ts";
import { now } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import { countQueuedTurns, insertTurn, readTurn, readTurnRows, termColumns, turnOf } from "../../store/turns.ts";
import { describeAttachments } from "../../workspace/attachments.ts";
import { readChatContext, sandboxOf } from "../../workspace/chat-context.ts";
import { columnsOf } from "./chats.ts";
import type { ApiDeps } from "./deps.ts";

/** Stores a new prompt. It is on the disk before this resolves, and the same key never starts a second turn. */
export async function send(
  deps: ApiDeps,
  chatId: string,
  input: NewTurn,
  idempotencyKey?: string,
  givenTerms?: TurnTerms,
): Promise<Turn> {
  const request = parse(NewTurn, input);
  const terms = givenTerms && parse(TurnTerms, givenTerms);
  const requestDigest = digest(quoted(request.text, terms), request.model, request.files ?? []);
  const receipt = { idempotencyKey: idempotencyKey ?? null, requestDigest };
  deps.workers.requireOpen();
  // A refusal waits, because a repeated send gets its first turn even where the command would no longer work.
  const checking = checkPrompt(deps, chatId, request, terms);
  await Promise.all([checking.catch(() => {}), checkSignIns(deps.catalog)]);

  const { turn, prompt } = await deps.store.write(
    async (transaction) => {
      const { db } = transaction;
      if (idempotencyKey !== undefined) {
        await readLivingChat(db, chatId);
        const earlier = await findEarlier(db, chatId, idempotencyKey, requestDigest);
        if (earlier) return { turn: earlier, prompt: null };
      }
      const checked = await checking;
      const prompt = {
        id: randomUUID(),
        text: checked.kind === "prompt" ? checked.text : quoted(request.text, terms),
        files: await describeAttachments(db, request.files ?? []),
      };
      const delivery = { ...request, receipt, terms };
      if (checked.kind === "prompt")
        return { turn: await storePrompt(deps, transaction, chatId, prompt, delivery), prompt };
      return { turn: await runChatCommand(deps, transaction, chatId, { ...checked, prompt }, delivery), prompt: null };
    },
    { chatId },
  );
  const run = deps.workers.findRun(turn);
  if (!prompt || turn.prompts[0]?.id === prompt.id) deps.workers.wake(chatId);
  else if (run) run.steer(prompt);
  // The steering prompt is stored, and gets a turn of its own if this never arrives.
  else await deps.coordinator.forward({ chatId }, { kind: "steer" }).catch(() => {});
  // The flush runs beside the turn's start, and only the acknowledgement waits for it.
  await deps.store.flush();
  return turn;
}

export async function findEarlier(
  db: Database,
  chatId: string,
  key: string,
  requestDigest: string,
): Promise<Turn | null> {
  const receipt = await findReceipt(db, chatId, key);
  if (!receipt) return null;
  if (receipt.requestDigest === requestDigest) return readTurn(db, receipt.turnId);
  throw new Problem(
    "conflict",
    `The idempotency key ${JSON.stringify(key)} was already used in this chat, for another message.`,
    "Give each new message a key of its own.",
  );
}

export type Delivery = Pick<NewTurn, "model" | "steer"> & {
  receipt: Receipt;
  terms?: TurnTerms;
  waitingUntil?: string;
};

/**
 * Changes the chat at once, as its pickers do. The turn is only the receipt: it never starts and is not announced, so
 * no model sees it and nothing that waits for a turn's end is set off.
 */
async function runChatCommand(
  deps: ApiDeps,
  transaction: Transaction,
  chatId: string,
  { command, argument, prompt }: { command: ChatCommand; argument: string; prompt: Prompt },
  { receipt, terms }: Delivery,
): Promise<Turn> {
  const { db } = transaction;
  const context = await readChatContext(db, chatId);
  requireLiving(context.chat);
  if (prompt.files.length > 0)
    throw new Problem("invalid", `/${command.name} takes no attachment.`, "Send the files with the next prompt.");
  const { changes, reply } = command.decide(argument, context, deps.catalog);
  await updateChat(db, chatId, { id: chatId, ...columnsOf(deps, changes) });
  const { model } = await announceChat(transaction, chatId);
  const outcome = { status: "done", reply: JSON.stringify(reply), endedAt: now() } as const;
  const turn = await insertTurn(db, { chatId, model, ...outcome, ...termColumns({ startedBy: terms?.startedBy }) });
  await insertPrompt(db, turn, prompt, receipt);
  return turnOf(db, turn);
}

/** Adds a prompt to the running turn if it steers, and else to the queue. */
export async function storePrompt(
  deps: ApiDeps,
  transaction: Transaction,
  chatId: string,
  prompt: Prompt,
  { model: chosen, steer, receipt, terms, waitingUntil }: Delivery,
): Promise<Turn> {
  const { db } = transaction;
  const context = await readChatContext(db, chatId);
  const chat = requireLiving(context.chat);
  const model = deps.catalog.resolve(chosen ?? chat.model).model.id;
  // Refuses a turn whose sandbox cannot be made.
  sandboxOf(deps, context);
  if ((await countQueuedTurns(db, chatId)) >= limits.queuedTurnsPerChat) {
    const detail = `This chat already has ${limits.queuedTurnsPerChat} queued turns, which is the limit.`;
    throw new Problem("too_many", detail, "Wait for some to run, or cancel them.");
  }
  // A prompt that joined another's turn would lose its own terms, and its sender's name. A command needs a turn.
  const mayJoin = steer && !terms && !prompt.text.startsWith("/");
  const [running] = mayJoin ? await readTurnRows(db, { status: "running", chatId }) : [];
  const fits = running?.origin === "user" && running.model === (chosen ?? running.model);
  const canJoin = fits && (await canBeSteered(db, running));
  const { untrusted, ...stored } = terms ?? {};
  const bounds = { ...termColumns(stored), beganIn: chat.projectId, chatPermissions: context.permissions };
  const turn = canJoin ? running : await insertTurn(db, { chatId, status: "queued", model, waitingUntil, ...bounds });
  await insertPrompt(db, turn, prompt, receipt);
  await noteActivity(transaction, chat, prompt);
  return announceTurn(transaction, turn);
}

async function noteActivity(transaction: Transaction, chat: ChatRow, prompt: Prompt): Promise<void> {
  const title = chat.title ?? titleFrom(prompt.text);
  await updateChat(transaction.db, chat.id, { title, archived: 0, unread: 0, updatedAt: now() });
  if (chat.title === null || chat.archived) await announceChat(transaction, chat.id);
}
