import { messageOf } from "../../src/base/errors.ts";
import { Problem } from "../../src/chat/problem.ts";
import type { TurnError } from "../../src/chat/turn.ts";

export function explain(error: unknown): TurnError {
  // An id means nothing to a user, so the message leaves it out.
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

/** A request may succeed later if the server was unreachable or temporarily unable to serve it. */
export function isPassing(error: unknown): boolean {
  return !(error instanceof Problem) || error.kind === "unavailable";
}
