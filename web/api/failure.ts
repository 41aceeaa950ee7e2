import { messageOf, Problem } from "../../src/chat/problem.ts";
import type { TurnError } from "../../src/chat/turn.ts";

/** What went wrong and what to do about it, for any error. */
export function explain(error: unknown): TurnError {
  // An id tells a person nothing.
  const missing =
    isNotFound(error) && /^There is no (project|chat|trigger|import|channel) "/.exec(messageOf(error))?.[1];
  if (missing) return { detail: `This ${missing} was deleted, or the address is wrong.`, remedy: "Choose another." };
  if (error instanceof Problem) return { detail: error.detail, remedy: error.remedy };
  return { detail: messageOf(error), remedy: "Reload the page and try again." };
}

export function isNotFound(error: unknown): boolean {
  return error instanceof Problem && error.kind === "not_found";
}

export function isSignedOut(error: unknown): boolean {
  return error instanceof Problem && error.kind === "unauthorized";
}

/** The request may succeed later as it is: the server was not reached, or could not serve it just now. */
export function isPassing(error: unknown): boolean {
  return !(error instanceof Problem) || error.kind === "unavailable";
}
