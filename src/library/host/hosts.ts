import { z } from "zod";
import { sha256 } from "../../base/digest.ts";
import { SerialQueue } from "../../base/serial-queue.ts";
import type { Chat } from "../../chat/chat.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { Reason } from "../../chat/reasons.ts";
import { readChat } from "../../store/chats.ts";
import { findConversation, findHostReply, saveConversation } from "../../store/conversations.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import type { LibraryDeps } from "../deps.ts";
import type { Emit } from "../stream.ts";
import { whenAborted } from "../turn-options.ts";
import { type Call, readKey } from "./call.ts";
import { openConversation, type Placement } from "./conversation.ts";
import { OpenTurns } from "./open-turns.ts";
import { isWhole } from "./reply.ts";
import type { HostChange, HostReply } from "./types.ts";

const Change = z.discriminatedUnion("cause", [
  z.strictObject({ cause: z.enum(["compaction", "branch"]) }),
  z.strictObject({ cause: z.literal("fork"), from: z.string().optional() }),
]);

const reasonOfCause: Record<HostChange["cause"], Reason> = {
  compaction: "tainted_compaction",
  branch: "branch_diverged",
  fork: "tainted_fork",
};

/** Takes the calls of hosts, one at a time for each conversation, and sees to it that none is answered twice. */
export class Hosts {
  private readonly inOrder = new SerialQueue();
  /** The calls that wait or run, by conversation and request. */
  private readonly underWay = new Map<string, Promise<HostReply>>();
  readonly turns: OpenTurns;

  constructor(
    private readonly deps: LibraryDeps,
    closed: AbortSignal,
  ) {
    this.turns = new OpenTurns(deps, closed);
  }

  answer(call: Call, emit: Emit, placement: Placement): Promise<HostReply> {
    const name = `${call.key} ${call.requestDigest} ${call.idempotencyKey}`;
    const twin = this.underWay.get(name);
    return new Promise((resolve, reject) => {
      const stopListening = whenAborted(call.signal, () => reject(call.signal?.reason));
      const reply = this.inOrder.run(async () => {
        stopListening();
        call.signal?.throwIfAborted();
        const shared = await twin?.catch(() => undefined);
        return shared && isWhole(shared) ? retell(shared, emit) : this.answerInTurn(call, emit, placement);
      }, call.key);
      this.underWay.set(name, reply);
      const forget = (): unknown => this.underWay.get(name) === reply && this.underWay.delete(name);
      reply.finally(forget).then(resolve, reject);
    });
  }

  async record(key: string, given: HostChange): Promise<void> {
    const change = parse(Change, given);
    const forkOf = change.cause === "fork" && change.from !== undefined ? readKey(change.from) : undefined;
    const [stored, cause] = [readKey(key), reasonOfCause[change.cause]];
    const save = (): Promise<unknown> =>
      this.deps.store.write(({ db }) => saveConversation(db, stored, { cause, forkOf }), {
        area: "conversations",
        durable: true,
      });
    await this.inOrder.run(save, stored);
  }

  async close(key: string): Promise<void> {
    const { chatId } = (await findConversation(this.deps.store.db, readKey(key))) ?? {};
    if (!chatId) return;
    await this.deps.control.cancelQueue(chatId);
    if (!this.deps.control.isLoaded(chatId)) return;
    // Batch mode may not yet have closed the agent of a turn that has just ended.
    const { project } = await readChatContext(this.deps.store.db, chatId);
    const wasDue = project.driveMode === "batch" && !this.deps.control.currentTurn(chatId);
    await this.deps.control.exclusive(chatId, wasDue ? "batch_mode" : "session_shutdown", async () => {});
  }

  async chatOf(key: string): Promise<Chat | null> {
    const { db } = this.deps.store;
    const { chatId } = (await findConversation(db, readKey(key))) ?? {};
    return chatId ? readChat(db, chatId) : null;
  }

  /** Only a whole reply is stored under its call's idempotency key. */
  async storedReply(key: string, idempotencyKey: string): Promise<HostReply | null> {
    const { db } = this.deps.store;
    const { chatId } = (await findConversation(db, readKey(key))) ?? {};
    const stored = chatId && (await findHostReply(db, chatId, sha256(idempotencyKey)));
    return stored ? JSON.parse(stored.reply) : null;
  }

  private async answerInTurn(call: Call, emit: Emit, placement: Placement): Promise<HostReply> {
    const { deps } = this;
    deps.control.requireOpen();
    const conversation = await openConversation(deps, call, placement);
    const earlier =
      call.idempotencyKey && (await findHostReply(deps.store.db, conversation.chatId, call.idempotencyKey));
    if (!earlier) return this.turns.takeStep(conversation, call, emit);
    if (earlier.requestDigest === call.requestDigest) return retell(JSON.parse(earlier.reply), emit);
    throw reusedKey();
  }
}

export function reusedKey(): Problem {
  const detail = "That idempotency key was already used in this conversation, for another call.";
  return new Problem("conflict", detail, "Give each new call a key of its own.");
}

export function retell(reply: HostReply, emit: Emit): HostReply {
  const copy = structuredClone(reply);
  for (const block of copy.message.content) emit({ ...block });
  return copy;
}
