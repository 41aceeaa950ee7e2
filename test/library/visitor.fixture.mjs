// One run of a host that keeps its messages in a file. Its arguments are that file, and then pairs of a provider and a
// prompt. It prints how each step on Throughline continued.
import { readFileSync, writeFileSync } from "node:fs";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs, tool } from "ai";
import { createThroughline } from "throughline";
import { createThroughlineProvider } from "throughline/ai-sdk";
import { z } from "zod";

const [file, ...turns] = process.argv.slice(2);
const messages = JSON.parse(readFileSync(file, "utf8"));
const throughline = await createThroughline();
const models = {
  throughline: createThroughlineProvider(throughline)("claude/claude-sonnet-4-5", { key: "chat" }),
  elsewhere: createOpenAICompatible({ name: "other", baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1` })("scripted"),
};
const tools = {
  weather: tool({ inputSchema: z.object({ city: z.string() }), execute: ({ city }) => `Rain in ${city}` }),
};

while (turns.length > 0) {
  const [provider, prompt] = turns.splice(0, 2);
  if (prompt) messages.push({ role: "user", content: prompt });
  const stopWhen = stepCountIs(prompt === "Die" ? 1 : 5);
  const { response, steps } = await generateText({ model: models[provider], system: "Hi.", messages, tools, stopWhen });
  messages.push(...response.messages);
  writeFileSync(file, JSON.stringify(messages));
  for (const { continuity } of steps.flatMap((step) => step.providerMetadata?.throughline ?? []))
    console.log(`${continuity.kind}/${continuity.reason}`);
  if (prompt === "Die") process.kill(process.pid, "SIGKILL");
}
await throughline.close();
