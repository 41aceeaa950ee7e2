import { oneLine, shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import { classifyApiError, type Failure, type FailureKind } from "../failure.ts";
import type { TurnError } from "./protocol.ts";

const kinds: Record<string, FailureKind> = {
  contextWindowExceeded: "too_long",
  // With an API key there is no plan to run out of, only credit.
  usageLimitExceeded: "billing",
  apiKeySpendLimitExceeded: "billing",
  projectSpendLimitExceeded: "billing",
  organizationSpendLimitExceeded: "billing",
  rateLimitExceeded: "limit",
  serverOverloaded: "overload",
  internalServerError: "overload",
  unauthorized: "authentication",
};

const aboutHistory = /encrypted|reasoning' item|of type 'reasoning'|tool (call|output)|call_id|input\[/i;

export function failureOfTurn(error: TurnError | null): Failure {
  const { message = "", additionalDetails, codexErrorInfo: info } = error ?? {};
  const text = [message, additionalDetails ?? []].flat().join(" ");
  const detail = shorten(oneLine(wordsOfBody(message) ?? text), limits.failureDetailChars);
  if (info && typeof info === "object")
    return { kind: classifyApiError(Object.values(info)[0]?.httpStatusCode ?? null, text), detail };
  const named = kinds[info ?? ""];
  if (named) return { kind: named, detail };
  if (message.startsWith("stream disconnected")) return { kind: "connection", detail };
  return { kind: aboutHistory.test(text) ? "rejected" : classifyApiError(400, text), detail };
}

/** For a refused request, Codex passes on the API's whole answer. */
function wordsOfBody(message: string): string | undefined {
  try {
    return String(JSON.parse(message).error.message);
  } catch {
    return undefined;
  }
}
