import { createHash } from "node:crypto";
import { createThroughline, type HostMessage } from "../src/throughline.ts";
import { claude, startInstallation } from "../test/harness/installation.ts";
import { median, printTable } from "./figures.ts";

const calls = 15;
const contextTokens = 10_000_000;

function hashMs(messages: readonly HostMessage[]): number {
  const startedAt = performance.now();
  for (const message of messages) createHash("sha256").update(JSON.stringify(message)).digest("hex");
  return performance.now() - startedAt;
}

async function measure(length: number): Promise<(string | number)[]> {
  const t = await startInstallation({
    server: "none",
    config: { models: { [claude]: { contextTokens } } },
    api: { record: false, contextTokens: { "claude-sonnet-4-5": contextTokens } },
  });
  const throughline = await createThroughline({ env: t.env });
  const { id: projectId } = await throughline.projects.create({ path: t.folder() });
  const messages = Array.from({ length }, (_, index): HostMessage => {
    return { role: index % 2 === 0 ? "user" : "assistant", content: `Message number ${index} of the list.` };
  });
  const samples = { queued: [] as number[], hashed: [] as number[] };
  for (let index = 0; index <= calls; index++) {
    messages.push({ role: "user", content: `Prompt ${index}` });
    const startedAt = Date.now();
    const reply = await throughline.conversations.stream({ key: "bench", projectId, messages }).result;
    if (index > 0 && reply.continuity?.kind !== "delta") throw new Error(`Not a delta: ${JSON.stringify(reply)}`);
    samples.queued.push(Date.parse((await throughline.turns.get(reply.turnId)).createdAt) - startedAt);
    samples.hashed.push(hashMs(messages));
    messages.push(reply.message);
  }
  await throughline.close();
  await t.close();
  const [first = 0, ...later] = samples.queued;
  return [length, `${first} ms`, `${median(later)} ms`, `${median(samples.hashed).toFixed(1)} ms`];
}

/** What a host's list costs before its turn is queued, beside the least that any comparison of it could. */
export async function benchHost(): Promise<void> {
  const rows = [];
  for (const length of [100, 1000, 10_000]) rows.push(await measure(length));
  printTable("From a host's call to its queued turn", ["messages", "first call", "later calls", "hashing alone"], rows);
}
