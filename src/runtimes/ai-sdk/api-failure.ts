import { APICallError, InvalidResponseDataError, JSONParseError, TypeValidationError } from "ai";
import { z } from "zod";
import { messageOf } from "../../chat/problem.ts";
import { placeholder } from "../../text/keys.ts";
import { classifyApiError, detailOf, type Failure, FailureError, type FailureKind } from "../failure.ts";

/** Servers disagree on where the status goes in an error that is sent within a stream. */
const StreamError = z.looseObject({
  message: z.string(),
  statusCode: z.unknown().optional(),
  code: z.unknown().optional(),
});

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
  if (APICallError.isInstance(error)) return describeCall(error);
  if (JSONParseError.isInstance(error) || TypeValidationError.isInstance(error)) {
    return { kind: "other", detail: `Its answer could not be read. ${error.message}` };
  }
  if (InvalidResponseDataError.isInstance(error)) return { kind: "connection", detail: error.message };
  if (error instanceof Error) return { kind: error.cause ? "connection" : "other", detail: withCause(error) };

  const { data } = StreamError.safeParse(error);
  const text = JSON.stringify(error) ?? "";
  const status = [data?.statusCode, data?.code].map(Number).find((code) => code >= 400 && code < 600);
  const kind = kindOf(status ?? null, text);
  // The server sent this error, so the connection was not at fault.
  return { kind: kind === "connection" ? "overload" : kind, detail: data?.message ?? text };
}

function describeCall(error: APICallError): Failure {
  const { statusCode, responseBody = "" } = error;
  if (statusCode === undefined) return { kind: "connection", detail: error.message };
  if (statusCode < 400) return { kind: "connection", detail: `The reply broke off. ${withCause(error)}` };
  // Without `data` the body had an unknown shape, and the message is only the name of the status.
  const words = error.data || !responseBody ? error.message : responseBody;
  const retryAfterMs = retryAfterOf(error.responseHeaders ?? {}, responseBody);
  // Google mentions billing in every 429, also in one that ends within seconds.
  const isTransient = statusCode === 429 && retryAfterMs !== undefined;
  const kind = isTransient ? "limit" : kindOf(statusCode, `${error.message} ${responseBody}`);
  return { kind, detail: `${statusCode} ${words}`, retryAfterMs };
}

function kindOf(status: number | null, text: string): FailureKind {
  const kind = classifyApiError(status, text);
  if ((status !== 400 && status !== 422) || (kind !== "other" && kind !== "rejected")) return kind;
  if (aboutKey.test(text)) return "authentication";
  if (aboutThinkingLevel.test(text)) return "other";
  return aboutHistory.test(text) ? "rejected" : kind;
}

function retryAfterOf(headers: Record<string, string>, body: string): number | undefined {
  const after = headers["retry-after"] ?? /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1];
  const waits = [Number(headers["retry-after-ms"]), Number(after) * 1000, Date.parse(after ?? "") - Date.now()];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

function withCause(error: Error): string {
  return error.cause ? `${error.message}: ${messageOf(error.cause)}` : error.message;
}
