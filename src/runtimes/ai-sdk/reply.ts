import { randomUUID } from "node:crypto";
import type {
  LanguageModelV3FinishReason,
  LanguageModelV3StreamPart,
  SharedV3ProviderMetadata,
} from "@ai-sdk/provider";
import { EventLoopThrottle } from "../../base/event-loop-throttle.ts";
import type { Thinking } from "../../chat/chat.ts";
import { limits } from "../../chat/limits.ts";
import { textOf } from "../../chat/message.ts";
import type { Model } from "../../chat/model.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import { type Failure, FailureError } from "../failure.ts";
import type { CompletionRequest, SessionEvent } from "../runtime.ts";
import { noTokens, tokensFromTotal } from "../transcript.ts";
import { failureOfRequest } from "./api-failure.ts";
import { callOptionsOf, languageModelOf, type Provider, type Request } from "./provider.ts";
import { fitted } from "./window.ts";

/** `metadata` holds what only the provider can read: signatures, item ids and encrypted reasoning. */
type WrittenPart = { type: "text" | "thinking"; text: string; metadata?: SharedV3ProviderMetadata };
type CallPart = { type: "tool_call"; id: string; name: string; input: unknown; metadata?: SharedV3ProviderMetadata };
type ReplyPart = WrittenPart | CallPart;

/** With a failure, `parts` holds what had arrived before it. */
export interface Reply {
  parts: ReplyPart[];
  tokens?: TokenCounts;
  /** The reply ended at the model's output limit. */
  cutShort?: boolean;
  failure?: Failure;
}

interface Exchange {
  provider: Provider;
  model: Model;
  thinking: Thinking;
  request: Request;
  signal: AbortSignal;
  /** The caller times the wait for the first event itself. */
  startIsTimed: boolean;
  emit(event: SessionEvent): void;
}

const throttle = new EventLoopThrottle(limits.busySliceMs);

/**
 * Makes one request and never rejects. It calls the model itself rather than `streamText`, which would turn broken
 * arguments into a tool error and take a stream that just ends for a finished reply.
 */
export async function streamReply(exchange: Exchange): Promise<Reply> {
  const { provider, model, request, thinking, signal } = exchange;
  const reply: Reply = { parts: [] };
  const connection = new AbortController();
  const abort = (): void => connection.abort();
  signal.addEventListener("abort", abort);
  let stall: NodeJS.Timeout | undefined;
  const expectMore = (): void => {
    const detail = `It sent nothing for ${limits.streamStallMs / 1000} seconds.`;
    const giveUp = (): void => connection.abort(new FailureError({ kind: "timeout", detail }));
    stall = stall?.refresh() ?? setTimeout(giveUp, limits.streamStallMs);
  };

  try {
    await throttle.pass();
    signal.throwIfAborted();
    const languageModel = await languageModelOf(provider, model.name, request.files);
    if (!exchange.startIsTimed) expectMore();
    // Raw chunks show that the model is at work while it has nothing to show.
    const options = { ...callOptionsOf(provider, model, request, thinking), includeRawChunks: true };
    const { stream } = await languageModel.doStream({ ...options, abortSignal: connection.signal });
    const collect = collector(reply, exchange.emit);
    for await (const event of stream) {
      await throttle.pass();
      connection.signal.throwIfAborted();
      if (event.type === "raw") {
        exchange.emit({ type: "responding" });
        expectMore();
      } else collect(event);
    }
  } catch (error) {
    reply.failure = failureOfRequest(connection.signal.reason ?? error, provider.apiKey);
  } finally {
    clearTimeout(stall);
    signal.removeEventListener("abort", abort);
    abort();
  }
  return reply;
}

/** Folds a stream's events into `reply`, and throws when they show that it failed. */
function collector(reply: Reply, emit: Exchange["emit"]): (event: LanguageModelV3StreamPart) => void {
  const open = new Map<string, { part: WrittenPart; block: string }>();
  let brokenCall: string | undefined;

  return (event) => {
    switch (event.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const kind = event.type.startsWith("text") ? "text" : "thinking";
        const key = `${kind} ${event.id}`;
        const { part, block } = open.get(key) ?? { part: { type: kind, text: "" }, block: randomUUID() };
        if (!open.has(key)) reply.parts.push(part);
        // Compatible servers use one id again for each new block.
        if (event.type.endsWith("end")) open.delete(key);
        else open.set(key, { part, block });
        addMetadata(part, event.providerMetadata);
        if (!("delta" in event) || !event.delta) return;
        part.text += event.delta;
        return emit({ type: "delta", block, kind, text: event.delta });
      }
      case "tool-input-start":
        return emit({ type: "calling" });
      case "tool-call": {
        const { toolCallId: id, toolName: name, providerMetadata: metadata } = event;
        try {
          reply.parts.push({ type: "tool_call", id, name, input: JSON.parse(event.input.trim() || "{}"), metadata });
        } catch {
          // The call is reported at the end, when a model's mistake can be told from a stream that was cut.
          brokenCall ??= name;
        }
        return;
      }
      case "error":
        throw event.error;
      case "finish": {
        const { inputTokens, outputTokens } = event.usage;
        if (inputTokens.total !== undefined)
          reply.tokens = tokensFromTotal({ ...inputTokens, output: outputTokens.total });
        reply.cutShort = event.finishReason.unified === "length";
        const failure = failureAtEnd(event.finishReason, brokenCall);
        if (failure) throw new FailureError(failure);
      }
    }
  };
}

function addMetadata(part: WrittenPart, added: SharedV3ProviderMetadata = {}): void {
  for (const [name, values] of Object.entries(added)) {
    part.metadata = { ...part.metadata, [name]: { ...part.metadata?.[name], ...values } };
  }
}

function failureAtEnd({ unified, raw }: LanguageModelV3FinishReason, brokenCall?: string): Failure | undefined {
  if (unified === "other" && !raw) return { kind: "connection", detail: "The reply broke off before it was finished." };
  if (brokenCall !== undefined) {
    const cause = unified === "length" ? "were cut off at the model's output limit" : "are not valid JSON";
    return { kind: "other", detail: `The arguments of its call to ${brokenCall} ${cause}.` };
  }
  if (raw === "MALFORMED_FUNCTION_CALL")
    return { kind: "other", detail: "The arguments of its tool call are not valid." };
  if (unified === "content-filter") return { kind: "other", detail: `It declined to answer (${raw ?? "refusal"}).` };
  if (unified === "error" || raw === "error")
    return { kind: "other", detail: `The reply ended in an error (${raw ?? "unnamed"}).` };
  return undefined;
}

export async function complete(
  provider: Provider,
  completion: CompletionRequest,
): Promise<{ text: string; tokens: TokenCounts }> {
  const { model, signal, text } = completion;
  const prompt: Request["prompt"] = [{ role: "user", content: [{ type: "text", text: text.toWellFormed() }] }];
  const request = fitted({ prompt }, model, await provider.loadedWindow?.(model.name, signal));
  const emit = (): void => {};
  const reply = await streamReply({ provider, model, thinking: "default", request, signal, startIsTimed: false, emit });
  if (reply.failure) throw new FailureError(reply.failure);
  return { text: textOf(reply.parts), tokens: reply.tokens ?? noTokens };
}
