import { Problem } from "../chat/problem.ts";
import { hasEnded, type NewTurn, type Turn } from "../chat/turn.ts";
import { readApproval } from "../store/approvals.ts";
import { readTurn } from "../store/turns.ts";
import { isChatCommand } from "../wording/command-receipt.ts";
import type { LibraryDeps } from "./deps.ts";
import type { Emit } from "./stream.ts";
import { TurnEventReader } from "./turn-events.ts";
import { answerApproval, type TurnOptions, whenAborted } from "./turn-options.ts";

interface Request extends TurnOptions {
  chatId: string;
  prompt: NewTurn;
  /** Aborts once the engine has closed, after which a queued turn would be waited for in vain. */
  closed: AbortSignal;
}

/** Sends a prompt, and tells of its turn until that ends. */
export async function sendAndFollow(deps: LibraryDeps, request: Request, emit: Emit): Promise<Turn> {
  const { chatId, signal, closed } = request;
  const { db } = deps.store;
  signal?.throwIfAborted();
  const { sent, after } = await sendNow(deps, request);
  if (isChatCommand(sent)) {
    emit({ type: "text", text: sent.reply ?? "" });
    return sent;
  }
  const { id } = sent;
  const reader = new TurnEventReader(id);
  const stopListening = whenAborted(signal, () => {
    deps.engine.turns.stop(id).catch((err) => deps.log.error({ err, turnId: id }, "could not stop the turn"));
  });
  try {
    for await (const event of deps.engine.chats.follow(chatId, after, closed)) {
      for (const each of reader.read(event)) emit(each);
      if (event.type === "turn" && event.turn.id === id && hasEnded(event.turn)) return event.turn;
      if (event.type === "erased") break;
      if (event.type !== "approval" || event.approval.turnId !== id || event.approval.status !== "pending") continue;
      // A repeated send reads the turn's past, in which requests were pending that no longer are.
      const approval = await readApproval(db, event.approval.id);
      if (approval.status === "pending") void answerApproval(deps, approval, request);
    }
  } finally {
    stopListening();
  }
  const turn = await readTurn(db, id);
  if (hasEnded(turn)) return turn;
  throw new Problem("unavailable", "Throughline closed while the turn was queued.", "It runs after the next start.");
}

/**
 * Reads nothing first, so that prompts are queued in the order of the calls. The turn's events start with the one that
 * announced it, which for a repeated send lies somewhere in the past.
 */
async function sendNow(
  deps: LibraryDeps,
  { chatId, prompt, idempotencyKey }: Request,
): Promise<{ sent: Turn; after: number }> {
  const announced = new Map<string, number>();
  const unsubscribe = deps.store.subscribe(chatId, (event) => {
    if (event.type === "turn" && event.turn.startedAt === null) announced.set(event.turn.id, event.id);
  });
  const sent = await deps.engine.send(chatId, prompt, idempotencyKey).finally(unsubscribe);
  return { sent, after: (announced.get(sent.id) ?? 1) - 1 };
}
