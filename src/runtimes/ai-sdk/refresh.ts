import { FailureError } from "../failure.ts";
import type { Refreshed } from "../runtime.ts";
import { refreshQuestion } from "../transcript.ts";
import { streamReply } from "./reply.ts";
import { type RunningTurn, readRequest } from "./step.ts";

/** Sends the history once more with a short question. The answer is dropped, and so are any tool calls in it. */
export async function refreshCache(turn: RunningTurn): Promise<Refreshed> {
  const { provider, signal, start, emit } = turn;
  const { model } = turn.settings();
  const request = { ...(await readRequest(turn, model)), isRefresh: true };
  request.prompt.push({ role: "user", content: [{ type: "text", text: refreshQuestion }] });
  const { thinking } = start;
  const reply = await streamReply({ provider, model, thinking, request, signal, startIsTimed: true, emit });
  if (reply.tokens) return { tokens: reply.tokens, costUsd: reply.costUsd };
  throw new FailureError(reply.failure ?? { kind: "other", detail: "It reported no usage." });
}
