import { expect, test } from "vitest";
import { callEndingOf } from "./call-ending.ts";

test.each([
  ["The user stopped the command.\nhalf", { word: "Stopped", printed: "half" }],
  ["Wall time: 0.1 seconds\naborted by user", { word: "Stopped", printed: "" }],
  ["The user did not approve the plan.", { word: "Declined", cause: "" }],
  ["The user declined: Pay $1 less", { word: "Declined", cause: "Pay $1 less" }],
  [
    "<tool_use_error>File is in a directory that is denied by your permission settings.</tool_use_error>",
    { word: "Declined", cause: "A rule denies it." },
  ],
  [
    "The user's rule Read(./.env) denies access to .env. Do not seek another way to the same end. A search can leave it out.",
    { word: "Declined", cause: "The rule Read(./.env) denies access to .env." },
  ],
])("%j did not fail", (result, ending) => {
  expect(callEndingOf(result)).toMatchObject(ending);
});

test("a command that prints such words and fails has failed", () => {
  expect(["Exit code 1\nThe user declined.", "Exit code 1\naborted by user"].map(callEndingOf)).toEqual([null, null]);
});
