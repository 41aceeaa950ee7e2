import { APICallError, InvalidResponseDataError, JSONParseError, TypeValidationError } from "ai";
import { messageOf } from "../../base/errors.ts";
import { Problem } from "../../chat/problem.ts";
import { placeholder } from "../../text/keys.ts";
import { classifyApiError, detailOf, type Failure, FailureError, type FailureKind, retryAfterOf } from "../failure.ts";
import { statusOf, wordsOf } from "./error-words.ts";

/** These say "too long" so plainly that they hold under a 5xx too, which llama.cpp and gateways answer it with. */
const aboutLength = [
  /exceed.{0,40}context[ _](length|window|size|limit)|context[ _](length|window|size|limit).{0,20}exceed/i,
  /(greater|longer) than the.{0,20}context (length|window)|context (the )?overflows|context shift is disabled/i,
  /maximum (context|prompt|allowed input|model) length|(prompt|input) (is )?too long|prompt exceeds max length/i,
  /reduce the length of the messages|exceeded model token limit|range of input length should be/i,
  /(prompt|input) token count.{0,30}exceeds/i,
];
/** Bedrock says "too many tokens" of a rate, which no summary lowers. */
const aboutRate = /throttl|please wait before trying/i;
const aboutKey = /API[ _]key (not valid|expired)|API_KEY_INVALID/i;
const aboutThinkingLevel = /reasoning[._ ](effort|summar)|thinking[._ ]?(budget|level|config)|not support thinking/i;
const aboutHistory =
  /tool[ _](call|output)s?\b|(tool_call|call)_id|function[ _]?(call|response)|\broles?\b|reasoning|encrypted|(input|contents)\[/i;

/** Says who is at fault for whatever a request threw or streamed as an error. */
export function failureOfRequest(error: unknown, apiKey = ""): Failure {
  if (error instanceof FailureError) return error.failure;
  const failure = describe(error);
  // Local servers take a word such as "none" for a key, which is no secret and may be part of the sentence.
  const detail = apiKey.length > 8 ? failure.detail.replaceAll(apiKey, placeholder) : failure.detail;
  return { ...failure, detail: detailOf(detail) };
}

function describe(error: unknown): Failure {
  // No retry cures a refused certificate or proxy.
  if (error instanceof Error && error.cause instanceof Problem) return { kind: "other", detail: error.cause.message };
  if (APICallError.isInstance(error)) return describeCall(error);
  // The packages know only some shapes of an error.
  if (TypeValidationError.isInstance(error) && Object(error.value).error) return describeStreamed(error.value);
  if (JSONParseError.isInstance(error) || TypeValidationError.isInstance(error)) {
    return { kind: "other", detail: `Its answer could not be read. ${error.message}` };
  }
  if (InvalidResponseDataError.isInstance(error)) return { kind: "connection", detail: error.message };
  if (error instanceof Error) return { kind: error.cause ? "connection" : "other", detail: withCause(error) };
  return describeStreamed(error);
}

function describeStreamed(error: unknown): Failure {
  const text = JSON.stringify(error) ?? "";
  const kind = kindOf(statusOf(error) ?? null, text);
  // The server sent this error, so the connection was not at fault.
  return {
    kind: kind === "connection" ? "overload" : kind,
    detail: wordsOf(error),
    retryAfterMs: retryAfterOf({}, text),
  };
}

function describeCall(error: APICallError): Failure {
  const { statusCode, responseBody = "" } = error;
  if (statusCode === undefined) return { kind: "connection", detail: error.message };
  if (statusCode < 400) return { kind: "connection", detail: `The reply broke off. ${withCause(error)}` };
  const words = wordsOf(responseBody) || error.message;
  const retryAfterMs = retryAfterOf(error.responseHeaders ?? {}, responseBody);
  // Google mentions billing in every 429, also in one that ends within seconds.
  const isTransient = statusCode === 429 && retryAfterMs !== undefined;
  const kind = isTransient ? "limit" : kindOf(statusCode, `${error.message} ${responseBody}`);
  return { kind, detail: `${statusCode} ${words}`, retryAfterMs };
}

function kindOf(status: number | null, text: string): FailureKind {
  const kind = classifyApiError(status, text);
  if (status === 408) return "overload";
  // OpenRouter's moderation and guardrails answer 403, which says nothing of the key.
  if (kind === "barred" && /"(flagged_input|patterns)"/.test(text)) return "other";
  // OpenRouter sets credit aside for each running request, and frees it when that ends.
  if (kind === "billing" && text.includes('"in_flight_budget_exhausted"')) return "limit";
  if (kind === "too_long" && aboutRate.test(text)) return "limit";
  const isAboutAccount = status === 429 || ["billing", "authentication", "barred"].includes(kind);
  if (!isAboutAccount && aboutLength.some((words) => words.test(text))) return "too_long";
  if ((status !== 400 && status !== 422) || (kind !== "other" && kind !== "rejected")) return kind;
  if (aboutKey.test(text)) return "authentication";
  if (aboutThinkingLevel.test(text)) return "other";
  return aboutHistory.test(text) ? "rejected" : kind;
}

function withCause(error: Error): string {
  return error.cause ? `${error.message}: ${messageOf(error.cause)}` : error.message;
}
