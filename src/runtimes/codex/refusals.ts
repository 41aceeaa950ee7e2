import { classifyApiError, detailOf, type Failure, retryAfterOf } from "../failure.ts";
import type { Refusal } from "../relay.ts";

/** Codex reports neither the wait that the API asked for nor the words of a 429, so the relay notes them. */
export class Refusals {
  private last: Refusal | undefined;

  readonly note = (refusal: Refusal | undefined): void => {
    this.last = refusal;
  };

  /** Adds what the last answer said to the failure that it caused. With no relay, there are only Codex's words. */
  explain(failure: Failure): Failure {
    const { headers = {}, body = "" } = this.last ?? {};
    this.last = undefined;
    const retryAfterMs = failure.retryAfterMs ?? retryAfterOf(headers, `${body} ${failure.detail}`);
    if (/"usage_limit_reached"/.test(body)) return { ...failure, kind: "limit", retryAfterMs };
    const words = failure.detail.startsWith("exceeded retry limit") && messageOfBody(body);
    if (!words) return { ...failure, retryAfterMs };
    const kind = failure.kind === "limit" && retryAfterMs === undefined ? classifyApiError(429, body) : failure.kind;
    return { kind, detail: detailOf(words), retryAfterMs };
  }
}

/** Gives the message in the JSON of a refusal. */
export function messageOfBody(body: string): string | undefined {
  try {
    return String(JSON.parse(body).error.message);
  } catch {
    return undefined;
  }
}
