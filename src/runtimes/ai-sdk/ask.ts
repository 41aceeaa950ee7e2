import { textOf } from "../../chat/message.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import { FailureError } from "../failure.ts";
import type { Question } from "../runtime.ts";
import type { Provider, Request } from "./provider.ts";
import { streamReply } from "./reply.ts";

const unreported: TokenCounts = { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0 };

export async function ask(provider: Provider, question: Question): Promise<{ text: string; tokens: TokenCounts }> {
  const { model, signal, text } = question;
  const request: Request = { prompt: [{ role: "user", content: [{ type: "text", text: text.toWellFormed() }] }] };
  const emit = (): void => {};
  const reply = await streamReply({ provider, model, thinking: "default", request, signal, startIsTimed: false, emit });
  if (reply.failure) throw new FailureError(reply.failure);
  return { text: textOf(reply.parts), tokens: reply.tokens ?? unreported };
}
