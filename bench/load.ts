import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { claude, other } from "../test/harness/installation.ts";
import { printTable } from "./figures.ts";
import { read, startProbed } from "./probed.ts";
import { scaled } from "./ratios.ts";

/** Each chat is followed, as by an open tab. A turn lands if the model saw all of its chat's prompts and no other. */
async function converse(t, project, model: string, name: string, turns: number): Promise<void> {
  const chat = await t.chat(project, { model });
  const tab = await t.follow(`/api/chats/${chat.id}/events`);
  const prompts: string[] = [];
  while (prompts.length < turns) {
    prompts.push(`«${name}.${prompts.length}»`);
    const { status, reply } = await t.say(chat, prompts.at(-1));
    assert.deepEqual([status, reply.split("\n")[0]], ["done", prompts.join(" ").replace(/[«»]/g, "")]);
  }
  tab.close();
}

function namePrompts(t, more: string, chunkDelayMs?: number): void {
  t.api.use(({ text }) => ({ text: `${text.match(/(?<=«)[\w.]+(?=»)/g).join(" ")}\n${more}`, chunkDelayMs }));
}

/** Many chats that all start at one moment, and each send again as soon as a turn has ended. */
export async function benchManyChats(): Promise<void> {
  const rows = [];
  for (const [chats, model, where] of [
    [16, claude, "the real binary"],
    [200, other, "the OpenAI-compatible provider"],
  ] as const) {
    const t = await startProbed({ pool: { maxProcesses: 16 } });
    namePrompts(t, "word ".repeat(50), 20);
    const [project, turns] = [await t.project(), scaled(8)];
    await converse(t, project, model, "first", 1);
    await read(t);
    await Promise.all(Array.from({ length: chats }, (_, index) => converse(t, project, model, `${index}`, turns)));
    const { median, p99, longest } = await read(t);
    await t.close();
    rows.push([`${chats} on ${where}`, chats * turns, ...[median, p99, longest].map((ms) => `${ms.toFixed(1)} ms`)]);
  }
  printTable("The event loop's delay", ["Chats at once", "Turns, all landed", "Median", "p99", "Longest"], rows);
}

/** Chats of 25 turns, one in five on the real binary. Each reading is taken once all agents have idled out. */
export async function benchGrowth(): Promise<void> {
  const t = await startProbed({ pool: { idleSeconds: 1 } });
  namePrompts(t, "word ".repeat(50));
  const [project, rounds] = [await t.project(), scaled(8)];
  const rows = [];
  for (let step = 1; step <= 5; step++) {
    for (let round = 0; round < rounds; round++) {
      const models = [claude, other, other, other, other];
      await Promise.all(models.map((model, index) => converse(t, project, model, `${index}`, 25)));
    }
    while (/pool_seats.*"(busy|idle)"} [^0]/.test(await t.get("/metrics"))) await delay(250);
    await delay(1500);
    const { held, rss, handles } = await read(t);
    rows.push([step * rounds * 125, ...[held, rss].map((bytes) => `${(bytes / 2 ** 20).toFixed(1)} MB`), handles]);
  }
  await t.close();
  printTable("The server's memory", ["After turns", "Held after a collection", "Resident", "Open handles"], rows);
}
