import type { ScriptedApi } from "./index.ts";

/** Builders for Anthropic histories that no real client would send. */
export const user = (...content: unknown[]): object => ({ role: "user", content });
export const assistant = (...content: unknown[]): object => ({ role: "assistant", content });
export const text = (value: string, extra: object = {}): object => ({ type: "text", text: value, ...extra });
export const call = (id: string, extra: object = {}): object => ({
  type: "tool_use",
  id,
  name: "Bash",
  input: {},
  ...extra,
});
export const result = (id: string, extra: object = {}): object => ({
  type: "tool_result",
  tool_use_id: id,
  content: "ok",
  ...extra,
});

export const MARK = { cache_control: { type: "ephemeral" } };
export const HOUR_MARK = { cache_control: { type: "ephemeral", ttl: "1h" } };

export function post(
  api: ScriptedApi,
  path: string,
  body: object,
  headers: Record<string, string> = {},
): Promise<Response> {
  return fetch(api.url + path, {
    method: "POST",
    headers: { "x-api-key": "key", ...headers },
    body: JSON.stringify(body),
  });
}

export function postMessages(api: ScriptedApi, body: object, headers?: Record<string, string>): Promise<Response> {
  return post(api, "/v1/messages", { model: "claude-sonnet-4-5", messages: [user(text("hi"))], ...body }, headers);
}

/** `accepted`, or the status and message of the error. */
export async function verdict(pending: Promise<Response>): Promise<string> {
  const response = await pending;
  const { error } = (await response.json()) as { error?: { message: string } };
  return response.ok ? "accepted" : `${response.status} ${error?.message}`;
}
