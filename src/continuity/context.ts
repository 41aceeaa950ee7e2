import { belongsToSubagent, type Entry } from "../chat/entry.ts";
import { type Message, textOf } from "../chat/message.ts";

/** A spoken entry is one whose message the model is sent. */
export type SpokenEntry = Entry & { message: Message };

/** Finds the command in a prompt, as typed or as Claude's runtime records it. The model is never sent such a prompt. */
export function commandOf(text: string): "compact" | "clear" | null {
  const [, typed, recorded] = /^(?:\/(compact|clear)(?:\s|$)|<command-name>\/(compact|clear)<)/.exec(text) ?? [];
  const name = typed ?? recorded;
  return name === "compact" || name === "clear" ? name : null;
}

function isSpoken(entry: Entry): entry is SpokenEntry {
  const { message } = entry;
  if (!message || message.role === "notice" || belongsToSubagent(entry)) return false;
  return message.role !== "user" || !commandOf(textOf(message.blocks));
}

/**
 * Gives the part of a branch that a model is to see: what follows the last clear, with the newest summary in place of
 * what it covers. `isTarget` says whether a summary that was made for one model's window applies to this one.
 */
export function contextOf(branch: readonly Entry[], isTarget: (model: string) => boolean): SpokenEntry[] {
  const sinceClear = branch.slice(branch.findLastIndex((entry) => entry.message?.role === "clear") + 1);
  const summary = sinceClear
    .filter(({ message }) => message?.role === "summary")
    .filter(isSpoken)
    .findLast(({ message }) => !message.onlyFor || isTarget(message.onlyFor));
  const kept = summary ? sinceClear.slice(firstKept(sinceClear, summary)) : sinceClear;
  const spoken = kept.filter(isSpoken).filter(({ message }) => message.role !== "summary");
  return summary ? [summary, ...spoken] : spoken;
}

function firstKept(branch: readonly Entry[], summary: SpokenEntry): number {
  const { keepFrom } = summary.message;
  const index = keepFrom ? branch.findIndex(({ id, native }) => id === keepFrom || native?.id === keepFrom) : -1;
  return index === -1 ? branch.indexOf(summary) : index;
}

/** Context and summaries are sent in a user message, and must not pass for the user's own words. */
export function framed(entry: SpokenEntry): SpokenEntry {
  const { role, blocks } = entry.message;
  if (role !== "context" && role !== "summary") return entry;
  const words = textOf(blocks);
  if (!words.trim() || words.startsWith("<system-reminder>")) return entry;
  const lead = role === "summary" ? "This stands in for the earlier part of the chat:\n\n" : "";
  const text = `<system-reminder>\n${lead}${words}\n</system-reminder>`;
  const others = blocks.filter(({ type }) => type !== "text");
  return { ...entry, message: { role, blocks: [{ type: "text", text }, ...others] } };
}
