import type { z } from "zod";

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

/** For `catch`, where a thing may have been erased meanwhile. */
export function nullIfNotFound(error: unknown): null {
  if (error instanceof Problem && error.kind === "not_found") return null;
  throw error;
}

/** Names each key that is wrong, as in `accounts[0].name: Invalid input`. */
export function describeIssues(error: z.ZodError): string {
  const describe = ({ path, message }: z.core.$ZodIssue): string => {
    const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`));
    return steps.length > 0 ? `${steps.join("").replace(/^\./, "")}: ${message}` : message;
  };
  return `${error.issues.slice(0, 5).map(describe).join("; ")}.`;
}

export function invalidInput(error: z.ZodError): Problem {
  return new Problem("invalid", describeIssues(error), "Correct it and try again.");
}

export function parse<Output>(shape: z.ZodType<Output>, input: unknown): Output {
  const result = shape.safeParse(input);
  if (!result.success) throw invalidInput(result.error);
  return result.data;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a system or database error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}
