import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { codexFolder } from "../scripts/install-codex.mjs";
import { claude, other } from "../test/harness/installation.ts";
import { median, printTable } from "./figures.ts";
import { type Shape, shapes, writeTranscript } from "./large-transcripts.ts";
import { countersOf, read, startProbed } from "./probed.ts";
import { interleave, scaled } from "./ratios.ts";
import { importAll } from "./side-by-side.ts";

const codex = "codex/gpt-5.5";

async function importLarge(t, shape: Shape, megabytes: number): Promise<{ id: string }> {
  const project = await t.project({ path: t.folder({ "note.txt": "A note." }) });
  const path = join(t.folder(), "chat.jsonl");
  await writeTranscript(path, project.path, shape, megabytes * 1e6);
  const { chats } = await t.get(`/api/imports/${await importAll(t, path)}`);
  rmSync(path);
  return t.get(`/api/chats/${chats[0].id}`);
}

async function say(t, chat, text: string, model: string): Promise<void> {
  let turn = await t.send(chat, text, { model });
  while (!turn.endedAt) turn = await t.ended(turn);
  assert.equal(turn.status, "done", JSON.stringify(turn.error));
}

/** The server's CPU time for a turn of 8 tool steps, in two chats that show the model the same. */
export async function benchSteps(): Promise<void> {
  const t = await startProbed({});
  const [small, large] = [await importLarge(t, "compactions", 5), await importLarge(t, "compactions", 50)];
  await t.restart();
  const step = { toolCalls: [{ name: "Read", input: { file_path: "note.txt" } }] };
  const turnIn = (chat) => async (): Promise<number> => {
    t.api.next(...Array(8).fill(step), "Done.");
    const before = countersOf(t.pid).cpuMs;
    await say(t, chat, "Read the note", other);
    return countersOf(t.pid).cpuMs - before;
  };
  const samples = await interleave(
    { ours: turnIn(large), theirs: turnIn(small) },
    { rounds: 12, warmUps: 2, pauseMs: 50 },
  );
  const [ours, theirs] = [samples.ours, samples.theirs].map((times) => times.reduce((a, b) => a + b) / times.length);
  const row = [
    `${ours.toFixed(0)} ms`,
    `${theirs.toFixed(0)} ms`,
    (ours / theirs).toFixed(2),
    `${countersOf(t.pid).peakMb} MB`,
  ];
  await t.close();
  printTable(
    "A turn of 8 tool steps: the server's mean CPU time",
    ["in 50 MB", "in 5 MB", "ratio", "peak memory"],
    [row],
  );
}

/** The first three turns in an imported chat, the last of them after a restart. `BENCH_SHAPE` picks one kind of chat. */
export async function benchHugeChat(): Promise<void> {
  const rows: string[][] = [];
  const env = {
    PATH: `${codexFolder}:${dirname(process.execPath)}:/usr/bin:/bin`,
    PROBE_BUSY: "1",
    OPENAI_API_KEY: "dummy-key-for-codex",
  };
  const config = (url: string) => ({
    models: { [other]: { vision: true } },
    providers: {
      other: { kind: "openai-compatible", baseUrl: `${url}/v1`, models: ["scripted"] },
      codex: { kind: "codex", baseUrl: `${url}/v1` },
    },
  });
  for (const shape of shapes.filter((each) => each === (process.env.BENCH_SHAPE ?? each))) {
    const t = await startProbed(config, env);
    const imported = await importLarge(t, shape, scaled(500));
    const [last] = (await t.get(`/api/chats/${imported.id}/turns?limit=1`)).items;
    t.api.use(() => "Fine.");
    for (const model of [other, claude, codex]) {
      const chat = await t.post(`/api/chats/${imported.id}/fork`, { afterTurn: last.id });
      const measure = async (turns: number) => {
        await t.restart();
        await read(t);
        const before = countersOf(t.pid).cpuMs;
        for (let turn = 0; turn < turns; turn++) await say(t, chat, "Go on", model);
        const { cpuMs, peakMb } = countersOf(t.pid);
        const { longest, busy } = await read(t);
        return { pauseMs: longest, busyMs: busy, peakMb, cpuMs: cpuMs - before };
      };
      const both = [await measure(2), await measure(1)];
      const cell = (name: string, unit: string): string =>
        `${both.map((it) => it[name].toFixed(0)).join(", ")} ${unit}`;
      rows.push([shape, model, cell("pauseMs", "ms"), cell("busyMs", "ms"), cell("peakMb", "MB"), cell("cpuMs", "ms")]);
    }
    await t.close();
  }
  const title = `An imported chat of ${scaled(500)} MB: its first two turns, and one after a restart`;
  printTable(title, ["chat", "model", "longest pause", "in CPU time", "peak memory", "CPU time"], rows);
}

/** The bytes that the server writes for a streamed reply, of two lengths at one speed. Nobody listens. */
export async function benchLongReply(): Promise<void> {
  const t = await startProbed({});
  const project = await t.project();
  await say(t, await t.chat(project), "Hello", other);
  const replyOf = (chars: number) => async (): Promise<number> => {
    const chat = await t.chat(project);
    // A long reply comes in 400 chunks.
    t.api.next({ text: "All is well here. ".repeat(chars / 18), chunkDelayMs: chars / 20_000 });
    const before = countersOf(t.pid).writtenBytes;
    await say(t, chat, "Ramble", other);
    return countersOf(t.pid).writtenBytes - before;
  };
  const samples = await interleave(
    { ours: replyOf(1e6), theirs: replyOf(25e4) },
    { rounds: 3, warmUps: 0, pauseMs: 500 },
  );
  await t.close();
  const [ours, theirs] = [median(samples.ours), median(samples.theirs)];
  const row = [...[ours, theirs].map((bytes) => `${(bytes / 1e6).toFixed(1)} MB`), (ours / theirs).toFixed(2)];
  printTable("Bytes written for a reply at 50 KB a second", ["1 MB", "250 KB", "ratio"], [row]);
}
