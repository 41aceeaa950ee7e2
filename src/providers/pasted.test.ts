import { expect, test } from "vitest";
import { cleanBaseUrl, cleanKey } from "./pasted.ts";

const key = "sk-dummy_0123456789abcdef==";

test.each([
  ` ${key}\r\n`,
  `"${key}"`,
  `“${key}”`,
  `\ufeff${key}\u200b`,
  `Bearer ${key}`,
  `"Authorization: bearer ${key}",`,
  `export OPENAI_API_KEY='${key}'`,
  `api_key=${key}`,
  `"apiKey": "${key}",`,
  `$env:OPENAI_API_KEY = "${key}"`,
  `set OPENAI_API_KEY=${key}`,
])("the key is found in %j", (pasted) => expect(cleanKey(pasted)).toBe(key));

test.each([
  [" \n", /empty/],
  ["Bearer ", /empty/],
  ["sk-dummy\n0123", /line break/],
  ["sk-dummy–0123", /character/],
  ["sk-dummy...cdef", /shortened/],
  ["[key]", /hidden/],
  ["https://dummy.test/v1", /URL/],
  ["$OPENAI_API_KEY", /variable/],
  ["OPENAI_API_KEY", /variable/],
  ["sk-ant-oat01-dummy", /login/],
])("%j is refused as a key, and not quoted", (pasted, cause) => {
  expect(() => cleanKey(pasted)).toThrow(cause);
  expect(() => cleanKey(pasted)).not.toThrow(/dummy/);
});

test.each([
  ["http://box.test:9", "http://box.test:9/v1"],
  [" http://box.test:9/v1/\n", "http://box.test:9/v1"],
  ["localhost:9/", "http://localhost:9/v1"],
  ["https://box.test/openai/v1/chat/completions", "https://box.test/openai/v1"],
  ["https://box.test/chat/completions", "https://box.test"],
  ["https://box.test/api/paas/v4", "https://box.test/api/paas/v4"],
  ["http://box.test:11434/api", "http://box.test:11434/v1"],
  ["https://openrouter.ai/", "https://openrouter.ai/api/v1"],
  ["https://box.test/api", "https://box.test/api/v1", { server: "openrouter" }],
  ["https://box.test", "https://box.test/v1beta", { kind: "google" }],
])("%j means %s", (pasted, url, provider = {}) => expect(cleanBaseUrl(pasted, provider)).toBe(url));

test.each(["box.test/v1", "ftp://box.test", "https://me:word@box.test", "https://box.test/v1?key=word"])(
  "%j is refused as a URL",
  (pasted) => expect(() => cleanBaseUrl(pasted, {})).toThrow(/URL/),
);
