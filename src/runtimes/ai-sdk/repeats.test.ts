import { expect, test } from "vitest";
import { RepeatCounter } from "./repeats.ts";

function stepsUntilLoop(stepAt) {
  const repeats = new RepeatCounter();
  for (let step = 1; step <= 500; step++) {
    const [command, text] = stepAt(step);
    const result = { type: "tool_result", callId: `call ${step}`, content: [{ type: "text", text }] };
    repeats.addStep([{ id: `call ${step}`, name: "Bash", input: { command } }], [result]);
    if (repeats.isLoop) return step;
  }
  return null;
}

test.each([
  ["one call with one result", () => ["ls", "same"], 12],
  ["a cycle of three", (step) => [`cat ${step % 3}`, "same"], 16],
  ["a cycle of forty", (step) => [`cat ${step % 40}`, "same"], 90],
  ["polling whose result changes", (step) => ["status", `${step}%`], null],
  ["polling whose result changes now and then", (step) => ["status", `${Math.floor(step / 8)}%`], null],
  [
    "new edits between runs of one failing test",
    (step) => (step % 2 ? ["test", "failed"] : [`edit ${step}`, ""]),
    null,
  ],
  ["reading every file a second time", (step) => [`cat ${step % 250}`, "same"], null],
])("%s", (_, stepAt, expected) => expect(stepsUntilLoop(stepAt)).toBe(expected));
