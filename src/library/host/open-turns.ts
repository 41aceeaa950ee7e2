import type { ChatEvent } from "../../chat/event.ts";
import { Problem } from "../../chat/problem.ts";
import type { TurnHook } from "../../engine/index.ts";
import type { ClientTools } from "../../runtimes/client-tools.ts";
import { saveConversation, saveHostMessages } from "../../store/conversations.ts";
import { readTurn, type TurnRow } from "../../store/turns.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import type { LibraryDeps } from "../deps.ts";
import type { Emit } from "../stream.ts";
import { whenAborted } from "../turn-options.ts";
import { beginTurn } from "./begin-turn.ts";
import type { Call } from "./call.ts";
import type { Conversation } from "./conversation.ts";
import { HostedTurn } from "./hosted-turn.ts";
import { finishStep } from "./reply.ts";
import { Step } from "./step.ts";
import { storeMessage } from "./stored-messages.ts";
import type { HostReply } from "./types.ts";

/** The turns that hosts have open, and the engine's way to the host of each. */
export class OpenTurns implements TurnHook {
  private readonly byChat = new Map<string, HostedTurn>();

  constructor(
    private readonly deps: LibraryDeps,
    private readonly closed: AbortSignal,
  ) {
    deps.store.subscribe(null, (event, chatId) => this.handle(chatId, event));
    deps.coordinator.listen(["round"], () => this.lookForEnds());
  }

  /** Goes on with the open turn where the call brings just what that waits for, and else starts one. */
  async takeStep(conversation: Conversation, call: Call, emit: Emit): Promise<HostReply> {
    const step = new Step(call, emit);
    const hosted = (await this.resume(conversation, step)) ?? (await this.begin(conversation, step));
    const stops = [whenAborted(call.signal, () => hosted.stop()), whenAborted(this.closed, step.over.resolve)];
    await step.over.promise;
    for (const stopListening of stops) stopListening();
    if (this.closed.aborted && !hosted.ended) this.deps.control.requireOpen();
    return finishStep(this.deps, hosted).finally(() => hosted.rest());
  }

  private handle(chatId: string, event: ChatEvent): void {
    const hosted = this.byChat.get(chatId);
    hosted?.handle(event);
    if (hosted?.ended) this.byChat.delete(chatId);
  }

  /** Where this server has lost a chat, another ends its turn, and no event of that comes here. */
  private async lookForEnds(): Promise<void> {
    for (const { id, chatId } of [...this.byChat.values()]) {
      const turn =
        this.deps.control.currentTurn(chatId)?.id === id
          ? null
          : await readTurn(this.deps.store.db, id).catch(() => null);
      if (turn) this.handle(chatId, { type: "turn", turn, id: 0 });
    }
  }

  private async resume({ chatId, tip }: Conversation, step: Step): Promise<HostedTurn | null> {
    const { list, key, setupDigest } = step.call;
    const [hosted, last] = [this.byChat.get(chatId), list.at(-1)];
    if (last?.role !== "tool" || last.parent !== tip || hosted?.step.call.setupDigest !== setupDigest) return null;
    const { blocks } = await storeMessage(this.deps, last);
    const results = blocks.filter((block) => block.type === "tool_result");
    if (!hosted.resume(results, step)) return null;
    await this.deps.store.write(
      async ({ db }) => {
        await saveHostMessages(db, chatId, [{ ...last, entryId: null }]);
        await saveConversation(db, key, { tip: last.digest, cause: null });
      },
      { chatId },
    );
    return hosted;
  }

  private begin(conversation: Conversation, step: Step): Promise<HostedTurn> {
    return beginTurn(this.deps, conversation, step.call, ({ id, chatId }) => {
      const hosted = new HostedTurn(this.deps, id, chatId, step);
      this.byChat.set(chatId, hosted);
      return hosted;
    });
  }

  contextFor(context: ChatContext, turn: TurnRow): ChatContext {
    if (turn.origin !== "host") return context;
    const hosted = this.byChat.get(turn.chatId);
    if (hosted?.id !== turn.id) {
      throw new Problem(
        "gone",
        "The program that sent this prompt no longer waits for it.",
        "Send it again from there.",
      );
    }
    const { system, tools, builtInTools } = hosted.step.call;
    // A session outlives its turn, so it asks whichever is open.
    const resultOf: ClientTools["resultOf"] = async (...request) =>
      (await this.byChat.get(turn.chatId)?.resultOf(...request)) ?? { content: [], isError: true };
    const { project } = context;
    const own = builtInTools ? project : { instructions: "", mcpServers: {} };
    const instructions = [own.instructions, system].filter(Boolean).join("\n\n");
    return {
      ...context,
      project: { ...project, instructions, mcpServers: own.mcpServers },
      clientTools: { tools, builtInTools, resultOf },
    };
  }
}
