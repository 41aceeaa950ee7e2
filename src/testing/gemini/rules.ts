import { Refusal } from "../format.ts";
import type { ModelLimits } from "../models.ts";
import { seal, unseal } from "../signatures.ts";
import type { Part, Turn } from "./request.ts";

const SKIP_SIGNATURE = "skip_thought_signature_validator";

/** The signature records how many calls were made together, which shows when they are later split up. */
export function signCalls(count: number): string {
  return seal("gemini", [String(count)]);
}

export function checkContents(turns: Turn[], limits: ModelLimits): void {
  const lastPrompt = turns.findLastIndex((turn) => turn.role !== "model" && resultsIn(turn).length === 0);
  for (const [index, turn] of turns.entries()) {
    checkOrder(turn, turns[index - 1], turns[index + 1]);
    const [call, ...parallel] = callsIn(turn);
    const signedCount = signedCallCount(turn);
    const isSplit = signedCount > parallel.length + 1 && callsIn(turns[index + 2]).length > 0;
    if (call && (isSplit || resultsIn(turn).length > 0)) {
      throw new Refusal("Please ensure that parallel function calls come together, followed by all their responses.");
    }
    if (call && limits.signsCalls && index > lastPrompt && !call.thoughtSignature) {
      throw new Refusal(
        `Function call \`${call.functionCall?.name}\` in the \`${index}.\` content block is missing a \`thought_signature\`.`,
      );
    }
  }
}

function checkOrder(turn: Turn, previous: Turn | undefined, next: Turn | undefined): void {
  const calls = callsIn(turn).length;
  if (calls > 0 && (!previous || previous.role === "model")) {
    throw new Refusal(
      "Please ensure that function call turn comes immediately after a user turn or after a function response turn.",
    );
  }
  if (resultsIn(turn).length > 0 && callsIn(previous).length === 0) {
    throw new Refusal("Please ensure that function response turn comes immediately after a function call turn.");
  }
  if (calls > 0 && calls !== resultsIn(next).length) {
    throw new Refusal(
      "Please ensure that the number of function response parts is equal to the number of function call parts " +
        "of the function call turn.",
    );
  }
}

function signedCallCount({ parts }: Turn): number {
  let count = 0;
  for (const { thoughtSignature } of parts) {
    if (!thoughtSignature || thoughtSignature === SKIP_SIGNATURE) continue;
    const claims = unseal("gemini", thoughtSignature);
    if (!claims) throw new Refusal("Corrupted thought signature.");
    count = Number(claims[0]);
  }
  return count;
}

function callsIn(turn: Turn | undefined): Part[] {
  return turn?.parts.filter((part) => part.functionCall) ?? [];
}

function resultsIn(turn: Turn | undefined): Part[] {
  return turn?.parts.filter((part) => part.functionResponse) ?? [];
}
