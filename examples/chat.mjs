// A chat with a coding agent, with no server. It needs no key: the agent is real, and its model is a script.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createThroughline } from "throughline";
import { startScriptedApi } from "throughline/testing";

const home = mkdtempSync(join(tmpdir(), "throughline-example-"));
const path = join(home, "project");
mkdirSync(path);
const api = await startScriptedApi();
api.next({ toolCalls: [{ name: "Bash", input: { command: "touch notes.md && ls" } }] }, "I made notes.md.");

// For a real model, leave `env` out and set ANTHROPIC_API_KEY.
const throughline = await createThroughline({ env: { PATH: process.env.PATH, HOME: home, ...api.env } });
const project = await throughline.projects.create({ path });
const chat = await throughline.chats.create(project.id);

const stream = throughline.stream(chat.id, "Start a file for my notes.", {
  signal: AbortSignal.timeout(60_000),
  onApproval: (request) => ({ decision: request.kind === "tool" && request.tool === "Bash" ? "allow" : "deny" }),
});
for await (const event of stream) {
  if (event.type === "text") process.stdout.write(event.text);
  if (event.type === "tool_call") console.log(`[${event.name}]`, event.input);
}
const { status, continuity } = await stream.result;
console.log(`\n${status}: ${continuity.cause}`);

await throughline.close();
await api.close();
rmSync(home, { recursive: true });
