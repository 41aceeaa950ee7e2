import type {
  JSONValue,
  LanguageModelV3Content,
  LanguageModelV3GenerateResult,
  LanguageModelV3StreamPart,
  LanguageModelV3ToolCall,
  SharedV3Warning,
} from "@ai-sdk/provider";
import type { ToolCallBlock } from "../../chat/message.ts";
import { Problem } from "../../chat/problem.ts";
import type { HostReply, ReplyBlock } from "../host/types.ts";
import type { TurnStream } from "../stream.ts";

/** Each step's `providerMetadata.throughline`. */
export type ThroughlineMetadata = Pick<HostReply, "continuity" | "chatId" | "turnId"> &
  Pick<HostReply["usage"], "estimatedCostUsd" | "planCostUsd">;

type End = Pick<LanguageModelV3GenerateResult, "finishReason" | "usage" | "providerMetadata">;

/** Throws for a reply that is not whole. The SDK tries no such error again, and the engine has done so already. */
export function endOf(reply: HostReply, signal: AbortSignal | undefined): End {
  const { status, error, usage, continuity, chatId, turnId } = reply;
  if (status !== "done" && status !== "tool_calls") {
    signal?.throwIfAborted();
    throw new Problem("unavailable", error?.detail ?? "The turn was stopped.", error?.remedy ?? "Call again.");
  }
  const { inputTokens: noCache, cacheReadTokens: cacheRead, cacheWriteTokens: cacheWrite, estimatedCostUsd } = usage;
  const { planCostUsd } = usage;
  const throughline: ThroughlineMetadata = { continuity, chatId, turnId, estimatedCostUsd, planCostUsd };
  return {
    finishReason: { unified: status === "done" ? "stop" : "tool-calls", raw: status },
    usage: {
      inputTokens: { total: noCache + cacheRead + cacheWrite, noCache, cacheRead, cacheWrite },
      outputTokens: { total: usage.outputTokens, text: undefined, reasoning: undefined },
    },
    providerMetadata: { throughline },
  };
}

export function contentOf(block: ReplyBlock): LanguageModelV3Content {
  if (block.type === "tool_call") return callOf(block);
  return { type: block.type === "text" ? "text" : "reasoning", text: block.text };
}

/** The arguments travel a second time, because the SDK keeps them only as its schema parsed them. */
function callOf({ id, name, input }: ToolCallBlock): LanguageModelV3ToolCall {
  const providerMetadata = { throughline: { input: input as JSONValue } };
  return { type: "tool-call", toolCallId: id, toolName: name, input: JSON.stringify(input ?? {}), providerMetadata };
}

export async function* partsOf(
  stream: TurnStream<HostReply>,
  warnings: SharedV3Warning[],
  signal: AbortSignal,
): AsyncGenerator<LanguageModelV3StreamPart, void> {
  yield { type: "stream-start", warnings };
  let open: "text" | "reasoning" | null = null;
  let blocks = 0;
  function* switchTo(kind: typeof open): Generator<LanguageModelV3StreamPart> {
    if (kind === open) return;
    if (open) yield { type: `${open}-end`, id: String(blocks++) };
    if (kind) yield { type: `${kind}-start`, id: String(blocks) };
    open = kind;
  }

  try {
    for await (const event of stream) {
      if (event.type === "tool_result") continue;
      const kind = event.type === "text" ? "text" : "reasoning";
      yield* switchTo(event.type === "tool_call" ? null : kind);
      yield event.type === "tool_call"
        ? callOf(event)
        : { type: `${kind}-delta`, id: String(blocks), delta: event.text };
    }
    yield* switchTo(null);
    yield { type: "finish", ...endOf(await stream.result, signal) };
  } catch (error) {
    // The SDK takes a stream that throws for an abort, and any other error as a part.
    if (signal.aborted) throw error;
    yield { type: "error", error };
  }
}
