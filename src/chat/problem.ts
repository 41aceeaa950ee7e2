import type { z } from "zod";
import { type FieldError, fieldErrorsOf } from "../base/field-errors.ts";
import { limits } from "./limits.ts";

export type ProblemKind =
  | "invalid"
  | "unauthorized"
  | "forbidden"
  | "not_found"
  | "conflict"
  | "gone"
  | "too_large"
  | "too_many"
  | "internal"
  | "unavailable";

/** An error meant for the user: what went wrong, and what to do about it. */
export class Problem extends Error {
  override readonly name = "Problem";

  constructor(
    readonly kind: ProblemKind,
    readonly detail: string,
    readonly remedy: string,
    /** The values of the input that are at fault, so that a form can show each error at its field. */
    readonly fields: FieldError[] = [],
  ) {
    super(`${detail} ${remedy}`);
  }
}

export function notFound(
  what:
    | "project"
    | "chat"
    | "turn"
    | "entry"
    | "approval"
    | "account"
    | "import"
    | "token"
    | "device"
    | "wake-up"
    | "trigger"
    | "run"
    | "channel"
    | "server",
  id: string,
): Problem {
  return new Problem("not_found", `There is no ${what} ${JSON.stringify(id)}.`, `Check the ${what}'s id.`);
}

export function shuttingDown(): Problem {
  return new Problem("unavailable", "Throughline is shutting down.", "Try again once it is back.");
}

/** Turns "not found" into null in a `catch`, where a thing may have been erased meanwhile. */
export function nullIfNotFound(error: unknown): null {
  if (error instanceof Problem && error.kind === "not_found") return null;
  throw error;
}

/** Names each key that is wrong, as in `accounts[0].name: Must not be empty`. */
export function describeIssues(error: z.ZodError): string {
  return invalidInput(error).detail;
}

export function invalidInput(error: z.ZodError): Problem {
  const fields = fieldErrorsOf(error.issues.slice(0, limits.namedInputErrors)).slice(0, limits.namedInputErrors);
  const detail = fields.map(({ path, message }) => (path ? `${path}: ${message}` : message)).join("; ");
  const sentences = fields.map(({ path, message }) => ({ path, message: `${message}.` }));
  return new Problem("invalid", `${detail}.`, "Correct it and try again.", sentences);
}

/** Runs a check of one value of the input, and lays any problem that it finds at that value's field. */
export function atField<Result>(path: string, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const inner = error.fields.map((field) => ({ ...field, path: field.path ? `${path}.${field.path}` : path }));
    const fields = inner.length > 0 ? inner : [{ path, message: error.message }];
    throw new Problem(error.kind, error.detail, error.remedy, fields);
  }
}

export function parse<Output>(shape: z.ZodType<Output>, input: unknown): Output {
  const result = shape.safeParse(input);
  if (!result.success) throw invalidInput(result.error);
  return result.data;
}
