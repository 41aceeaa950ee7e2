import type { BranchReader } from "../chat/entry.ts";
import { limits } from "../chat/limits.ts";
import { type Message, textMessage } from "../chat/message.ts";
import type { Model } from "../chat/model.ts";
import { readContext } from "./branch.ts";
import { contextOf, type SpokenEntry } from "./context.ts";
import { proseOf } from "./prose.ts";

const instruction =
  "Below is the start of a conversation between a user and a coding agent. Write the summary from which the agent " +
  "will go on: the user's goals and standing instructions, decisions, names, paths and exact values, what was done, " +
  "and what is still open. Answer with the summary alone.";

interface SummaryRequest {
  branch: BranchReader;
  turnId: string;
  extent: "oldest" | "all";
  model: Model;
  isTarget(model: string): boolean;
  complete(text: string): Promise<string>;
}

/** Asks a model to summarise the oldest part of a history. Gives null when there is nothing more to summarise. */
export async function writeSummary({
  branch,
  turnId,
  extent,
  model,
  isTarget,
  complete,
}: SummaryRequest): Promise<Message | null> {
  const { entries, isCut } = await readContext(branch, { contextTokens: model.contextTokens, isTarget });
  const context = contextOf(entries, isTarget);
  const windowChars = model.contextTokens * limits.bytesPerToken;
  const cut = extent === "all" ? startOfTurn(context, turnId) : startOfNewest(context, turnId, windowChars / 4);
  const covered = context.slice(0, cut).map(({ message }) => message);
  if (covered.every(({ role }) => role === "summary")) return null;

  // What is to be summarised may be many windows long, so each piece is read with the summary of those before it.
  // The pieces are measured in bytes, since in many scripts a character is a whole token.
  const prose = new TextEncoder().encode(proseOf(covered));
  const pieceBytes = Math.floor(windowChars / 2);
  const decoder = new TextDecoder();
  let summary = "";
  for (let start = 0; start < prose.length; start += pieceBytes) {
    const soFar = summary && `Summary of what came before:\n${summary}\n\n`;
    const piece = decoder.decode(prose.subarray(start, start + pieceBytes), { stream: true });
    summary = await complete(`${instruction}\n\n${soFar}${piece}`);
  }
  if (!summary.trim()) return null;
  const gap = isCut ? " Its oldest part is left out, because it was too long to be read." : "";
  const message = textMessage("summary", `The conversation before this point is summarised here.${gap}\n\n${summary}`);
  return { ...message, model: model.id, keepFrom: context[cut]?.id, onlyFor: extent === "all" ? undefined : model.id };
}

function startOfTurn(context: readonly SpokenEntry[], turnId: string): number {
  const index = context.findIndex((entry) => entry.turnId === turnId && entry.message.role !== "summary");
  return index === -1 ? context.length : index;
}

/** Where the part that is kept word for word begins: at a prompt if it can, and never between a call and its result. */
function startOfNewest(context: readonly SpokenEntry[], turnId: string, roomChars: number): number {
  let first = context.length;
  let chars = 0;
  for (const { message } of context.toReversed()) {
    chars += proseOf([message]).length;
    if (chars > roomChars) break;
    first--;
  }
  // If everything seems to fit, the estimate was too low, and half goes.
  if (first <= 1) first = Math.ceil(context.length / 2);
  const roleAt = (index: number): Message["role"] | undefined => context[index]?.message.role;
  const prompt = context.findIndex((_, index) => index >= first && roleAt(index) === "user");
  if (prompt !== -1) return prompt;
  const steps = context.flatMap((entry, index) =>
    entry.turnId === turnId && roleAt(index) === "assistant" && roleAt(index - 1) === "tool" ? [index] : [],
  );
  return steps.find((index) => index >= first) ?? steps.at(-1) ?? startOfTurn(context, turnId);
}
