import { randomUUID } from "node:crypto";
import { messageOf } from "../../base/errors.ts";
import type { Model } from "../../chat/model.ts";
import { nullIfNotFound } from "../../chat/problem.ts";
import type { HostCall, HostReply } from "../../library/host/types.ts";
import { streamOf } from "../../library/stream.ts";
import { unwrap } from "../../server/client.ts";
import { connectThroughline, findClient } from "../connect.ts";
import { isTurnOf, readRequest, thinkingOf } from "./messages.ts";
import type { PiApi, PiContext, PiEvent, PiModel, PiProvider, PiReply } from "./pi-api.ts";
import { providerName, ReplyWriter } from "./reply.ts";
import { changeOf, lostThinkingLevel } from "./session-change.ts";

type Request = Omit<HostCall, "key">;

const keyOf = (sessionId: string): string => `pi:${sessionId}`;

/** Registers the models of the running server as pi's provider `throughline`. */
export default async function throughlineForPi(pi: PiApi): Promise<void> {
  const host = new PiHost();
  try {
    const models = (await host.server.models()).map(modelOf);
    // pi demands an address and a key, which only its own providers use.
    const unused = { baseUrl: "http://throughline.invalid", apiKey: "unused" };
    pi.registerProvider(providerName, {
      ...unused,
      name: "Throughline",
      api: providerName,
      models,
      streamSimple: host.stream,
    });
  } catch (error) {
    return explainAbsence(pi, `Throughline's models are missing. ${messageOf(error)}`);
  }
  pi.on("session_start", (_, context) => {
    host.context = context;
  });
  pi.on("model_select", (_, context) => {
    const level = context.model?.provider === providerName && context.model.reasoning && lostThinkingLevel(context);
    if (level) pi.setThinkingLevel(level);
  });
  pi.on("agent_end", () => host.closeIf("waiting"));
  pi.on("session_shutdown", () => host.closeIf("waiting", "answering"));
}

function explainAbsence(pi: PiApi, message: string): void {
  // Given one of our models on its command line, pi exits before any session, and says only that it was not found.
  const onExit = (code: number): void => void (code !== 0 && console.error(message));
  process.once("exit", onExit);
  pi.on("session_start", (_, context) => {
    process.off("exit", onExit);
    show(context, context.hasUI ? `${message} Then run /reload.` : message, "warning");
  });
}

class PiHost {
  readonly server = connectThroughline();
  context: PiContext | undefined;
  /** The session's turn on the server. It is `waiting` while pi runs tools. */
  private turn: { key: string; state: "answering" | "waiting" } | undefined;
  private closing: Promise<void> | undefined;

  readonly stream: PiProvider["streamSimple"] = (model, given, options = {}) => {
    const { signal, reasoning } = options;
    const stream = streamOf<PiReply, PiEvent>(async (emit) => {
      const writer = new ReplyWriter(model.id, emit);
      try {
        signal?.throwIfAborted();
        const { context } = this;
        const thinking = model.reasoning ? thinkingOf(reasoning) : "default";
        const request = { ...readRequest(given), model: model.id, thinking, signal };
        const isTurn = context && isTurnOf(context.sessionManager.getSessionId(), request, options);
        return writer.finish(
          await (isTurn ? this.askInSession(context, request, writer) : this.askAside(request, writer)),
          signal,
        );
      } catch (error) {
        return writer.fail(error, signal);
      }
    });
    return { [Symbol.asyncIterator]: () => stream[Symbol.asyncIterator](), result: () => stream.result };
  };

  /** A turn that pi has left would show as running. Any other agent stays, so that `pi --continue` finds it warm. */
  async closeIf(...states: ("answering" | "waiting")[]): Promise<void> {
    if (!this.turn || !states.includes(this.turn.state)) return;
    this.closing = this.server.conversations.close(this.turn.key).catch(() => {});
    this.turn = undefined;
    await this.closing;
  }

  private async askInSession(context: PiContext, request: Request, writer: ReplyWriter): Promise<HostReply> {
    const sessionId = context.sessionManager.getSessionId();
    const key = keyOf(sessionId);
    this.turn = { key, state: "answering" };
    try {
      await this.closing;
      await this.recordChange(key, context);
      const reply = await this.ask({ ...request, key, piSessionId: sessionId }, writer);
      const { chatId, continuity, status } = reply;
      writer.message.throughline = { sessionId, chatId, continuity };
      if (status === "tool_calls") this.turn = { key, state: "waiting" };
      showContinuity(context, reply);
      return reply;
    } finally {
      if (this.turn?.state === "answering") this.turn = undefined;
    }
  }

  /** pi asks for summaries and titles outside its session. Their chats go to the trash, where their cost still counts. */
  private async askAside(request: Request, writer: ReplyWriter): Promise<HostReply> {
    const key = `pi-aside:${randomUUID()}`;
    const trash = async (): Promise<void> => {
      const chat = await this.server.conversations.chatOf(key);
      if (chat) await unwrap((await findClient()).chats[":id"].$delete({ param: { id: chat.id } }));
    };
    return this.ask({ ...request, key }, writer).finally(() => trash().catch(() => {}));
  }

  private async ask(call: HostCall, writer: ReplyWriter): Promise<HostReply> {
    const stream = this.server.conversations.stream({ ...call, projectId: await this.findProject() });
    for await (const event of stream) writer.add(event);
    return stream.result;
  }

  private async recordChange(key: string, { sessionManager }: PiContext): Promise<void> {
    const { conversations } = this.server;
    const change = changeOf(sessionManager);
    if (change?.cause !== "fork") return change ? conversations.record(key, change) : undefined;
    for (const from of change.ancestors.map(keyOf))
      if (await conversations.chatOf(from).catch(nullIfNotFound))
        return conversations.record(key, { cause: "fork", from });
  }

  /** Returns the project of pi's folder, if it has one. */
  private async findProject(): Promise<string | undefined> {
    const query = { path: this.context?.cwd ?? process.cwd() };
    return (await unwrap((await findClient()).projects.$get({ query }))).items[0]?.id;
  }
}

function modelOf({ id, vision, contextTokens, prices, thinkingLevels, thinkingBudget }: Model): PiModel {
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = prices ?? {};
  return {
    id,
    name: id,
    reasoning: Boolean(thinkingBudget) || thinkingLevels?.length !== 0,
    input: vision ? ["text", "image"] : ["text"],
    cost: { input, output, cacheRead, cacheWrite },
    contextWindow: contextTokens,
    // The runtime sets the real limit, and pi only shows this one.
    maxTokens: Math.min(contextTokens, 32_000),
  };
}

function showContinuity(context: PiContext, { continuity, summarised }: HostReply): void {
  if (summarised)
    show(context, "Throughline: the history did not fit, so the model now sees a summary of its start.", "warning");
  if (!continuity?.attempts) return;
  const { kind, reason, cause, cacheMiss } = continuity;
  if (kind === "delta" && !cacheMiss) return;
  const message = `Throughline: ${kind} (${reason}). ${cause} ${cacheMiss?.cause ?? ""}`;
  show(context, message.trim(), cacheMiss ? "warning" : "info");
}

/** In print mode, standard output holds only the reply. */
function show({ hasUI, ui }: PiContext, message: string, level: "info" | "warning"): void {
  if (hasUI) ui.notify(message, level);
  else console.error(message);
}
