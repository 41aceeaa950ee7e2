import { EventLoopThrottle } from "../../base/event-loop-throttle.ts";
import type { Thinking } from "../../chat/chat.ts";
import { limits } from "../../chat/limits.ts";
import { textOf } from "../../chat/message.ts";
import type { Model } from "../../chat/model.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import { FailureError } from "../failure.ts";
import type { CompletionRequest, SessionEvent } from "../runtime.ts";
import { noTokens } from "../transcript.ts";
import { failureOfRequest } from "./api-failure.ts";
import { Collector, type Reply } from "./collector.ts";
import { callOptionsOf, languageModelOf, type Provider, type Request } from "./provider.ts";
import { fitted } from "./window.ts";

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
  const collector = new Collector(provider, model, exchange.emit);
  const { reply } = collector;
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
    for await (const event of stream) {
      await throttle.pass();
      connection.signal.throwIfAborted();
      if (event.type === "raw") {
        exchange.emit({ type: "responding" });
        expectMore();
      } else collector.add(event);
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

export async function complete(
  provider: Provider,
  completion: CompletionRequest,
): Promise<{ text: string; tokens: TokenCounts; costUsd?: number }> {
  const { model, signal, text } = completion;
  const prompt: Request["prompt"] = [{ role: "user", content: [{ type: "text", text: text.toWellFormed() }] }];
  const request = fitted({ prompt }, model, await provider.loadedWindow?.(model.name, signal));
  const emit = (): void => {};
  const reply = await streamReply({ provider, model, thinking: "default", request, signal, startIsTimed: false, emit });
  if (reply.failure) throw new FailureError(reply.failure);
  return { text: textOf(reply.parts), tokens: reply.tokens ?? noTokens, costUsd: reply.costUsd };
}
