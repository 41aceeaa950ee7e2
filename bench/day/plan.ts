import { chanceOf } from "../../test/simulation/chance.ts";

// The day is made of the 900 pauses between requests in the main branches of the real transcripts. Every pause of over
// five minutes is in it as recorded, except for one night. The others are in it by their deciles, as is the growth of
// the context. The transcripts do not say what a person did in a pause, so that is dealt out in turn, by length.

const toolSteps = { count: 821, seconds: [4, 4, 5, 6, 7, 8, 9, 12, 17, 50] };
const prompts = { count: 79, seconds: [11, 42, 60, 75, 96, 126, 132, 173, 219, 263] };
const growthTokens = [163, 278, 349, 427, 501, 636, 809, 1148, 1807, 5521];

/** A command may run for ten minutes at most, so the longer waits are approvals. */
const longWaits: Pause[] = [
  { seconds: 306, during: "command" },
  { seconds: 313, during: "approval" },
  { seconds: 339, during: "command" },
  { seconds: 360, during: "approval" },
  { seconds: 647, during: "approval" },
  { seconds: 824, during: "approval" },
  { seconds: 4165, during: "approval" },
];

/** Nobody looks at a chat for half an hour. */
const breaks: Pause[] = [
  { seconds: 374, during: "reading" },
  { seconds: 484, during: "absence" },
  { seconds: 566, during: "visit" },
  { seconds: 619, during: "reading", event: "restart" },
  { seconds: 630, during: "absence" },
  { seconds: 705, during: "visit" },
  { seconds: 778, during: "reading" },
  { seconds: 1935, during: "absence" },
  { seconds: 2192, during: "absence" },
  { seconds: 2592, during: "absence" },
];

/** With this many, a chat ends at about the size of the largest real ones. */
const chatCount = 8;

export interface Pause {
  seconds: number;
  /** The first three are within a turn. A person is at the chat during `reading` and `visit`, and at no other. */
  during: "tool" | "command" | "approval" | "reading" | "absence" | "visit";
  /** The server restarts halfway through the pause, or the chat is forked at its end and the fork goes on. */
  event?: "restart" | "fork";
}

/** A step is a pause and the request that ends it, which is about this much larger than the last. */
export interface Step extends Pause {
  tokens: number;
}

export const isMidTurn = ({ during }: Pause): boolean => ["tool", "command", "approval"].includes(during);

/** Gives the day's chats in order. Each is left for good when the next begins. The benchmark's day has seed 1. */
export function planDay(seed: number): Step[][] {
  const chance = chanceOf(seed);
  const cycle = <T>(count: number, values: T[]): T[] =>
    Array.from({ length: count }, (_, index) => values[index % values.length]);
  const shuffled = <T>(values: T[]): T[] =>
    values
      .map((value) => ({ value, order: chance.below(2 ** 30) }))
      .sort((a, b) => a.order - b.order)
      .map(({ value }) => value);

  const pauses = shuffled<Pause>([
    ...cycle(toolSteps.count, toolSteps.seconds).map((seconds) => ({ seconds, during: "tool" as const })),
    ...cycle(prompts.count, prompts.seconds).map((seconds, index) => ({
      seconds,
      during: "reading" as const,
      ...(index === 0 && { event: "fork" as const }),
    })),
    ...longWaits,
    ...breaks,
  ]);
  const sizes = shuffled(cycle(pauses.length, growthTokens));
  const steps = pauses.map((pause, index) => ({ ...pause, tokens: sizes[index] }));
  return Array.from({ length: chatCount }, (_, chat) => [
    { seconds: 0, during: "reading" as const, tokens: growthTokens[0] },
    ...steps.filter((_step, index) => Math.floor((index * chatCount) / steps.length) === chat),
  ]);
}
