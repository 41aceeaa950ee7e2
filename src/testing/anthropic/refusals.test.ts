import { afterAll, beforeAll, expect, test } from "vitest";
import { type ScriptedApi, startScriptedApi } from "../index.ts";
import { assistant, call, HOUR_MARK, MARK, postMessages, result, text, user, verdict } from "../wire.fixture.ts";

let api: ScriptedApi;
beforeAll(async () => {
  api = await startScriptedApi({ contextTokens: { tiny: 10 } });
});
afterAll(() => api.close());

const hi = user(text("hi"));
const history = (...messages: object[]): object => ({ messages });
const called = (use: object, ...answer: object[]): object => history(hi, assistant(use), user(...answer));
const times = (count: number, block: object): object[] => Array.from({ length: count }, () => block);

function image(bytes: Buffer, type: string): object {
  return { type: "image", source: { type: "base64", media_type: `image/${type}`, data: bytes.toString("base64") } };
}

function png(width: number, { length = 24, type = "png" } = {}): object {
  const bytes = Buffer.alloc(length);
  bytes.write("\x89PNG\r\n\x1a\n", "latin1");
  bytes.writeUInt32BE(width, 16);
  return image(bytes, type);
}

const fromHex = (hex: string, type: string): object =>
  history(user(image(Buffer.from(hex.replaceAll(" ", ""), "hex"), type)));
const WEBP = "52494646 00000000 57454250";

test.each<[string, object, string]>([
  ["no messages", history(), "at least one message"],
  ["an unknown role", history({ role: "tool", content: "x" }), "messages.0.role"],
  ["a call with no result", called(call("a"), text("next")), "without `tool_result` blocks immediately after: a"],
  ["a call at the very end", history(hi, assistant(call("a"))), "without `tool_result`"],
  ["a result with no call", history(user(result("a"))), "unexpected `tool_use_id`"],
  ["two results for one call", called(call("a"), result("a"), result("a")), "single result"],
  ["text ahead of a result", called(call("a"), text("x"), result("a")), "immediately after"],
  ["a forbidden character in an id", called(call("a:1"), result("a:1")), "tool_use.id: String should match"],
  [
    "an id used twice",
    history(hi, assistant(call("a")), user(result("a")), assistant(call("a")), user(result("a"))),
    "unique",
  ],
  ["a dot in an offered name", { tools: [{ name: "a.b" }] }, "tools.0.custom.name"],
  ["a long offered name", { tools: [{ name: "a".repeat(129) }] }, "tools.0.custom.name"],
  ["an empty called name", called(call("a", { name: "" }), result("a")), "at least 1 character"],
  ["a long called name", called(call("a", { name: "a".repeat(201) }), result("a")), "at most 200"],
  ["input that is no object", called(call("a", { input: "{}" }), result("a")), "valid dictionary"],
  ["an empty error result", called(call("a"), result("a", { is_error: true, content: "" })), "cannot be empty"],
  ["empty text", history(user(text(""))), "must be non-empty"],
  ["blank text", history({ role: "user", content: " \n" }), "non-whitespace"],
  ["empty text inside a result", called(call("a"), result("a", { content: [text("")] })), "must be non-empty"],
  ["an empty message", history(hi, assistant(), hi), "non-empty content"],
  ["a lone surrogate", called(call("a", { input: { cut: "\ud83d" } }), result("a")), "not valid JSON"],
  ["five marks", { system: [text("s", MARK)], messages: [user(...times(4, text("x", MARK)))] }, "Found 5"],
  ["a mark on thinking", history(hi, assistant({ type: "thinking", ...MARK }), hi), "thinking.cache_control"],
  ["a mark on empty text", history(user(text("", MARK))), "cannot be set for empty text"],
  ["an hour mark after a short one", history(user(text("a", MARK), text("b", HOUR_MARK))), "must not come after"],
  ["a heavy image", history(user(png(1, { length: 8_000_000 }))), "exceeds 10 MB"],
  ["a wide PNG", history(user(png(8001))), "8000 pixels"],
  ["a wide PNG in a result", called(call("a"), result("a", { content: [png(8001)] })), "8000 pixels"],
  ["a wide GIF", fromHex("474946383961 411f 0100", "gif"), "8000 pixels"],
  ["a wide JPEG", fromHex("ffd8 ffe0 0004 0000 ffc0 0011 08 0001 1f41", "jpeg"), "8000 pixels"],
  ["a wide lossy WebP", fromHex(`${WEBP} 56503820 00000000 000000 9d012a 411f 0100`, "webp"), "8000 pixels"],
  ["a wide lossless WebP", fromHex(`${WEBP} 5650384c 00000000 2f 401f0000`, "webp"), "8000 pixels"],
  ["a wide extended WebP", fromHex(`${WEBP} 56503858 00000000 00000000 401f00 000000`, "webp"), "8000 pixels"],
  ["a truncated image", fromHex("ffd8 ffe0", "jpeg"), "Could not process image"],
  ["a large image among many", history(user(png(2001), ...times(20, png(1)))), "many-image"],
  ["101 images", history(user(...times(101, png(1)))), "101 images > 100"],
  ["an unknown image type", history(user(png(1, { type: "bmp" }))), "media_type should be"],
  ["a wrong media type", history(user(png(1, { type: "jpeg" }))), "does not match"],
  [
    "a prompt over the window",
    { model: "tiny", messages: [user(text("x".repeat(40)))] },
    "prompt is too long: 17 tokens > 10",
  ],
  ["prefill on a newer model", { model: "claude-sonnet-4-6", messages: [hi, assistant(text("So"))] }, "prefill"],
])("refuses %s", async (_name, body, message) => {
  const answer = await verdict(postMessages(api, body));
  expect(answer).toMatch(/^400 /);
  expect(answer).toContain(message);
  expect(api.requests.at(-1)).toMatchObject({ status: 400, refusal: answer.slice(4) });
});

test.each<[string, object]>([
  [
    "neighbours of one role",
    history(hi, hi, assistant(call("a")), assistant(call("b")), user(result("a")), user(result("b"))),
  ],
  ["text after a result", called(call("a"), result("a"), text("next"))],
  ["blank string output", called(call("a"), result("a", { content: "\n" }))],
  ["a tool reference", called(call("a"), result("a", { content: [{ type: "tool_reference", tool_name: "Read" }] }))],
  [
    "system messages",
    history(hi, { role: "system", content: "note" }, assistant(text("ok")), hi, { role: "system", content: [] }),
  ],
  ["prefill on an older model", history(hi, assistant(text("So")))],
  ["an empty final assistant message", history(hi, assistant())],
  ["an hour mark before a short one", history(user(text("a", HOUR_MARK), text("b", MARK)))],
  ["an image whose base64 is longer than the window", history(user(png(8000, { length: 2_000_000 })))],
  ["101 images in a long context", { model: "claude-opus-5", messages: [user(...times(101, png(1)))] }],
])("accepts %s", async (_name, body) => {
  expect(await verdict(postMessages(api, body))).toBe("accepted");
});

test("a missing key is a 401 in the vendor's shape", async () => {
  const response = await postMessages(api, {}, { "x-api-key": "" });
  expect(response.status).toBe(401);
  expect(await response.json()).toMatchObject({ type: "error", error: { type: "authentication_error" } });
});

test("an oversized body is a 413", async () => {
  const response = await postMessages(api, { system: "x".repeat(32 * 1024 * 1024) });
  expect(response.status).toBe(413);
  expect(await response.json()).toMatchObject({ error: { type: "request_too_large" } });
});

test("the long-context beta widens the window", async () => {
  const body = { system: "x".repeat(900_000) };
  expect(await verdict(postMessages(api, body))).toContain("prompt is too long");
  expect(await verdict(postMessages(api, body, { "anthropic-beta": "context-1m-2025-08-07" }))).toBe("accepted");
});
