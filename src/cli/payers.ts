import type { PayerState } from "../chat/payer.ts";
import { describePayerState } from "../wording/payer.ts";
import { describeLimit } from "../wording/plan-limits.ts";
import { hint } from "./hints.ts";

/** Gives a line for each provider and account, with its plan's limits indented below it. */
export function linesOfPayers(states: PayerState[]): string[] {
  return states.flatMap((state) => [
    `${state.provider}${state.account === null ? "" : `, account ${state.account}`}: ${describePayerState(state)}`,
    ...state.limits.map((limit) => `  ${hint(describeLimit(limit))}`),
  ]);
}
