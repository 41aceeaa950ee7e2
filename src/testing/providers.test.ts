import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { APICallError, generateText, type LanguageModel, type ModelMessage, stepCountIs, streamText, tool } from "ai";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { z } from "zod";
import { type RecordedRequest, type ScriptedApi, startScriptedApi } from "./index.ts";

let api: ScriptedApi;
beforeEach(async () => {
  const contextTokens = { scripted: 1000, "mistral-large": 1000, "gpt-5": 1000, "gemini-3-pro": 1000 };
  api = await startScriptedApi({ contextTokens });
});
afterEach(() => api.close());

const apiKey = "dummy";
const compatible = (model: string): LanguageModel =>
  createOpenAICompatible({ name: "other", baseURL: `${api.url}/v1`, apiKey })(model);
const responses = (): LanguageModel => createOpenAI({ baseURL: `${api.url}/v1`, apiKey }).responses("gpt-5");
const google = (): LanguageModel => createGoogleGenerativeAI({ baseURL: `${api.url}/v1beta`, apiKey })("gemini-3-pro");

const clients: { name: string; format: RecordedRequest["format"]; model: () => LanguageModel; store?: boolean }[] = [
  { name: "OpenAI-compatible chat", format: "openai-chat", model: () => compatible("scripted") },
  { name: "Mistral chat", format: "openai-chat", model: () => compatible("mistral-large") },
  { name: "OpenAI Responses, stored", format: "openai-responses", model: responses, store: true },
  { name: "OpenAI Responses, not stored", format: "openai-responses", model: responses, store: false },
  { name: "Gemini", format: "gemini", model: google },
];

const tools = {
  double: tool({ inputSchema: z.object({ n: z.number() }), execute: async ({ n }) => `twice is ${n * 2}` }),
};

describe.each(clients)("$name", ({ format, model, store }) => {
  const settings = (messages: ModelMessage[]) => ({
    model: model(),
    system: "Be brief.",
    messages,
    tools,
    stopWhen: stepCountIs(3),
    maxRetries: 0,
    providerOptions: { openai: { store } },
    onError: () => {},
  });
  const hello: ModelMessage[] = [{ role: "user", content: "hello" }];

  test.each([true, false])("two turns with thinking and parallel tools, streaming: %s", async (stream) => {
    const run = (messages: ModelMessage[]) =>
      stream ? streamText(settings(messages)) : generateText(settings(messages));
    api.next(
      { thinking: "Use the tool.", toolCalls: [2, 3].map((n) => ({ name: "double", input: { n } })) },
      { thinking: "Both are back.", text: "Four and six." },
    );
    const first = await run(hello);
    expect([await first.reasoningText, await first.text]).toEqual(["Both are back.", "Four and six."]);
    const second = await run([...hello, ...(await first.response).messages, { role: "user", content: "again" }]);
    expect(await second.text).toBe("You said: again");

    const [, withResults, last] = api.requests;
    expect(withResults?.toolResults.map(({ text }) => text)).toEqual(["twice is 4", "twice is 6"]);
    expect(last).toMatchObject({ format, stream, apiKey, system: "Be brief.", tools: ["double"], toolResults: [] });
    expect(last?.messages.map(({ role, blocks }) => `${role}: ${blocks.map(({ type }) => type)}`)).toEqual([
      "user: text",
      "assistant: thinking,tool_call,tool_call",
      "user: tool_result,tool_result",
      "assistant: thinking,text",
      "user: text",
    ]);
    const earlierBytes = (withResults?.cache.readBytes ?? 0) + (withResults?.cache.uncachedBytes ?? 0);
    expect(last?.cache.readBytes).toBe(earlierBytes);
    expect((await second.usage).inputTokenDetails.cacheReadTokens).toBe(Math.ceil(earlierBytes / 4));
  });

  test("a scripted error reaches the client with its message and retry-after", async () => {
    api.next({ error: { status: 429, message: "Slow down.", retryAfter: 7 } });
    await expect(generateText(settings(hello))).rejects.toMatchObject({
      statusCode: 429,
      message: "Slow down.",
      responseHeaders: { "retry-after": "7" },
    });
  });

  test("a prompt over the window is refused", async () => {
    const error = await generateText(settings([{ role: "user", content: "x".repeat(4001) }])).catch((thrown) => thrown);
    expect(APICallError.isInstance(error) && error.responseBody).toMatch(
      format === "gemini" ? /exceeds the maximum number of tokens/ : /context_length_exceeded/,
    );
  });

  test("an error in mid-stream arrives after the text", async () => {
    api.next({ text: "half an answer", breakOff: "error" });
    const seen: string[] = [];
    for await (const part of streamText(settings(hello)).fullStream) {
      if (part.type === "text-delta") seen.push(part.text);
      if (part.type === "error") seen.push(JSON.stringify(part.error));
    }
    expect(seen).toEqual(["half ", "an ", "answer", expect.stringContaining("Overloaded")]);
  });

  test("a stream that just ends does not finish as a stop", async () => {
    api.next({ text: "half an answer", breakOff: "end" });
    expect(await streamText(settings(hello)).finishReason).not.toBe("stop");
  });
});
