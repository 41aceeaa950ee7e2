// A host that keeps its own history and runs its own tool. It needs no key: the model is a script.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createThroughline } from "throughline";
import { startScriptedApi } from "throughline/testing";

const home = mkdtempSync(join(tmpdir(), "throughline-example-"));
const api = await startScriptedApi();
api.next({ toolCalls: [{ name: "add", input: { a: 2, b: 3 } }] }, "It is 5.", "You asked twice.", "Hello.");

// For a real model, leave `env` out and set ANTHROPIC_API_KEY.
const throughline = await createThroughline({ env: { PATH: process.env.PATH, HOME: home, ...api.env } });
const inputSchema = { type: "object", properties: { a: { type: "number" }, b: { type: "number" } } };
const setup = { key: "my session", system: "You do sums.", tools: [{ name: "add", inputSchema }] };
const messages = [];

async function ask(message) {
  messages.push(message);
  const reply = await throughline.conversations.stream({ ...setup, messages }).result;
  messages.push(reply.message);
  console.log(`${reply.continuity.kind}/${reply.continuity.reason}: ${reply.text || reply.status}`);
  if (reply.status !== "tool_calls") return;
  const calls = reply.message.content.filter(({ type }) => type === "tool_call");
  const content = calls.map(({ id, input }) => ({ type: "tool_result", callId: id, content: `${input.a + input.b}` }));
  await ask({ role: "tool", content });
}

await ask({ role: "user", content: "What is 2 + 3?" });

// The user picks another provider for a turn, and comes back.
await throughline.conversations.close(setup.key);
messages.push({ role: "user", content: "And 3 + 2?" }, { role: "assistant", content: "Also 5." });
await ask({ role: "user", content: "How often did I ask?" });

// The host replaces the history by a summary.
messages.splice(0, messages.length, { role: "user", content: "So far, we have added 2 and 3." });
await throughline.conversations.record(setup.key, { cause: "compaction" });
await ask({ role: "user", content: "Say hello." });

await throughline.close();
await api.close();
rmSync(home, { recursive: true });
