// The AI SDK's streamText on Throughline, with a tool. It needs no key: the model is a script.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stepCountIs, streamText, tool } from "ai";
import { createThroughline } from "throughline";
import { createThroughlineProvider } from "throughline/ai-sdk";
import { startScriptedApi } from "throughline/testing";
import { z } from "zod";

const home = mkdtempSync(join(tmpdir(), "throughline-example-"));
const api = await startScriptedApi();
api.next({ toolCalls: [{ name: "weather", input: { city: "Oslo" } }] }, "It is snowing in Oslo.");

// For a real model, leave `env` out and set ANTHROPIC_API_KEY.
const throughline = await createThroughline({ env: { PATH: process.env.PATH, HOME: home, ...api.env } });
const provider = createThroughlineProvider(throughline);

const result = streamText({
  model: provider("claude/claude-sonnet-5-6", { key: "my chat" }),
  prompt: "What is the weather in Oslo?",
  tools: { weather: tool({ inputSchema: z.object({ city: z.string() }), execute: ({ city }) => `Snow in ${city}` }) },
  stopWhen: stepCountIs(5),
});
for await (const text of result.textStream) process.stdout.write(text);
console.log();
for (const { finishReason, providerMetadata } of await result.steps) {
  console.log(`${finishReason}: ${providerMetadata.throughline.continuity.cause}`);
}

await throughline.close();
await api.close();
rmSync(home, { recursive: true });
