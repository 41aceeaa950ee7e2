import { EventEmitter } from "node:events";

/** What has happened, and how often. */
export const happened: Record<string, number> = {};
/** Each of these must stay at zero. */
export const faults = {
  promptsLost: 0,
  promptsDoubled: 0,
  promptsMisplaced: 0,
  historiesRefused: 0,
  turnsFailed: 0,
  commandsRunTwice: 0,
  commandsNotRun: 0,
  brokenRepliesKept: 0,
  tracesOfRefreshes: 0,
  refreshesBookedUnsent: 0,
  followedChatsMissingOrDoubled: 0,
  followedFilesChanged: 0,
  processesLeft: 0,
  verificationsFailed: 0,
  neverHappened: 0,
};

const progress = new EventEmitter().setMaxListeners(0);

export function note(what: string, count = 1): void {
  happened[what] = (happened[what] ?? 0) + count;
  progress.emit(what);
}

export function whenever(what: string, listener: () => void): void {
  progress.on(what, listener);
}

/** Resolves once something has been noted this many more times. */
export async function after(what: string, count = 1): Promise<void> {
  const goal = (happened[what] ?? 0) + count;
  while ((happened[what] ?? 0) < goal) await new Promise((noted) => progress.once(what, noted));
}

/** Counts each of the things found as a fault, and prints them at once, since a run is long. */
export function report(fault: keyof typeof faults, found: readonly unknown[], where = ""): void {
  if (found.length > 0 && faults[fault] < 100) console.error(`${fault} ${where}: ${found.slice(0, 10).join(" ")}`);
  faults[fault] += found.length;
}

export const repeatsIn = (items: readonly string[]): string[] => items.filter((it, at) => items.indexOf(it) !== at);

/** A prompt holds the number of its chat and its own, as in «3.17». */
export const promptOf = (chat: number, place: number): string => `«${chat}.${place}»`;
export const promptsIn = (text: string): string[] => text.match(/«\d+\.\d+»/g) ?? [];
export const chatOf = (prompt = ""): number => Number.parseInt(prompt.slice(1), 10);

export function comparePrompts(text: string, expected: readonly string[], where: string): void {
  const seen = promptsIn(text);
  const lost = expected.filter((prompt) => !seen.includes(prompt));
  const misplaced = [...new Set(seen)].filter((prompt, at) => prompt !== expected[at]);
  report("promptsLost", lost, where);
  report("promptsDoubled", repeatsIn(seen), where);
  report("promptsMisplaced", misplaced, where);
}

/** Gives a chat's whole history as text. The title is left out, since it repeats the first prompt. */
export async function historyOf(t, chatId: string): Promise<string> {
  return (await t.get(`/api/chats/${chatId}/export?format=markdown`)).replace(/^#.*/, "");
}
