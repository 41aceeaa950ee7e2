import { z } from "zod";
import { type ApiError, Refusal } from "../format.ts";
import type { Block } from "../types.ts";

const TOOL_NAME = /^[a-zA-Z0-9_-]+$/;

const DEFAULT_CODES: Record<number, string> = { 401: "invalid_api_key", 429: "rate_limit_exceeded" };

export const contentSchema = z
  .union([z.string(), z.array(z.looseObject({ type: z.string(), text: z.string().optional() }))])
  .nullish();

export function contentBlocks(content: z.infer<typeof contentSchema>): Block[] {
  if (typeof content === "string") return content === "" ? [] : [{ type: "text", text: content }];
  return (content ?? []).map(({ type, text }): Block => {
    if (text !== undefined) return { type: "text", text };
    return { type: type === "image_url" || type === "input_image" ? "image" : "other" };
  });
}

export function checkToolName(name: string, path: string): void {
  if (TOOL_NAME.test(name)) return;
  throw new Refusal(
    `Invalid '${path}': string does not match pattern. Expected a string that matches the pattern '${TOOL_NAME.source}'.`,
    { code: "invalid_value" },
  );
}

export function checkLength(value: string, max: number, path: string): void {
  if (value.length <= max) return;
  throw new Refusal(
    `Invalid '${path}': string too long. Expected a string with maximum length ${max}, ` +
      `but got a string with length ${value.length} instead.`,
    { code: "string_above_max_length" },
  );
}

export function tooLong(tokens: number, limit: number): Refusal {
  return new Refusal(
    `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens. ` +
      "Please reduce the length of the messages.",
    { code: "context_length_exceeded" },
  );
}

export function errorBody({ status, message, type, code, metadata }: ApiError): { error: object } {
  if (metadata) return { error: { message, code: status, metadata } };
  const clientType = status === 429 ? "rate_limit_error" : "invalid_request_error";
  const defaultType = status < 500 ? clientType : "server_error";
  // A scripted type doubles as the code, as `insufficient_quota` does in real answers.
  return {
    error: { message, type: type ?? defaultType, param: null, code: code ?? type ?? DEFAULT_CODES[status] ?? null },
  };
}
