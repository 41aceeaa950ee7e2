import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { formats } from "../../src/history/reading/formats.ts";
import { identify } from "../../src/history/reading/read-file.ts";
import { Spool, wholeEntry } from "../../src/history/reading/spool.ts";
import { other, startInstallation } from "../harness/index.ts";
import { geminiFile, piFile, saveOpencode } from "./agents.ts";
import { fixtures, importPath, save } from "./transcripts.ts";

/** Gives a file of each format whose first session has prompts, replies, calls, results and usage. It may make one in `folder`. */
const samples = {
  "import:claude-code": () => join(fixtures, "claude-code.jsonl"),
  "import:codex": () => join(fixtures, "codex.jsonl"),
  "import:gemini-cli": geminiFile,
  "import:opencode": saveOpencode,
  "import:pi": piFile,
};

const folder = mkdtempSync(join(tmpdir(), "throughline-"));
const spools = [];
let [it, elsewhere] = [];
beforeAll(async () => {
  [it, elsewhere] = await Promise.all([startInstallation(), startInstallation()]);
});
afterAll(async () => {
  for (const spool of spools) spool.close();
  rmSync(folder, { recursive: true });
  await Promise.all([it.close(), elsewhere.close()]);
});

function open(format, session, more) {
  spools.push(new Spool(folder));
  const context = { throttle: async () => {}, damage: [], spool: spools.at(-1), ...more };
  return Object.assign(format.open(session, context), { context });
}

const entriesOf = (reader) => reader.transcript().branches.flatMap(({ entries }) => entries.map(wholeEntry));

describe.each(formats)("$name", (format) => {
  let [path, session, whole] = [];
  beforeAll(async () => {
    path = await samples[format.runtime](folder);
    session = (await identify(path)).sessions.find(({ opening }) => !opening.subagent);
    whole = open(format, session);
    await whole.read();
  });

  test("its usual paths are in the home folder, and its file is told by its content", async () => {
    expect(format.usualPaths("/home/me", {}).length).toBeGreaterThan(0);
    for (const usual of format.usualPaths("/home/me", {})) expect(usual).toMatch(/^\/home\/me\//);
    expect((await identify(path)).format).toBe(format);
    expect(session).toMatchObject({ path, hasMessages: true, opening: { sessionId: expect.any(String) } });
    writeFileSync(join(folder, "rows.jsonl"), '{"id":1,"type":"row"}\n');
    expect(await format.list({ path: join(folder, "rows.jsonl"), text: '{"id":1,"type":"row"}\n' })).toBeNull();
  });

  test("its keys are distinct, each branch leaves an earlier one, and its count finds every kind", () => {
    const { branches, live } = whole.transcript();
    const met = new Set();
    for (const { after, entries } of branches) {
      if (after) expect(met).toContain(after.key);
      for (const { key } of entries) met.add(key);
    }
    expect(met.size).toBe(entriesOf(whole).length);
    expect(branches).toContain(live);
    expect(Math.min(...Object.values(whole.tally.counts))).toBeGreaterThan(0);
    expect(whole.context.damage).toEqual([]);
  });

  test("it reads the same when no record may stay in memory", async () => {
    const reader = open(format, session);
    reader.context.spool.hold({ key: "", json: " ".repeat(limits.heldChars) });
    await reader.read();
    const outlines = reader.transcript().branches.flatMap(({ entries }) => entries);
    expect(outlines.filter(({ json }) => json.length > 200)).toEqual([]);
    expect(entriesOf(reader)).toEqual(entriesOf(whole));
  });

  test("a file that grows in pieces reads the same, also from a stored position", async () => {
    if (!whole.position) {
      const anew = open(format, session);
      await anew.read({ isGrowing: true });
      return expect(entriesOf(anew)).toEqual(entriesOf(whole));
    }
    const [bytes, growing] = [readFileSync(path), { ...session, path: join(folder, "growing") }];
    const reader = open(format, growing);
    let resume = null;
    for (let part = 1; part <= 7; part++) {
      writeFileSync(growing.path, bytes.subarray(0, Math.ceil((bytes.length * part) / 7)));
      await reader.read({ isGrowing: true });
      if (part === 4) resume = { position: reader.position, records: entriesOf(reader).map(({ json }) => json) };
    }
    expect([entriesOf(reader), reader.position, reader.context.damage]).toEqual([entriesOf(whole), whole.position, []]);
    writeFileSync(growing.path, bytes.fill("x", 0, resume.position.bytes));
    const resumed = open(format, growing, { resume });
    await resumed.read();
    expect(entriesOf(resumed)).toEqual(entriesOf(whole));
  });

  test("it imports once, is left as it was, can be exported and restored, and goes on with another model", async () => {
    const before = statSync(path).mtimeMs;
    const { chats, damage, missing } = await importPath(it, path);
    expect([chats.length > 0, damage, missing]).toEqual([true, [], []]);
    expect((await importPath(it, path)).chats).toEqual([]);
    const exported = await it.get(`/api/chats/${chats[0].id}/export?format=json`);
    const restored = await importPath(elsewhere, save(folder, "export.json", JSON.stringify(exported)));
    expect([restored.chats.length, restored.skipped]).toEqual([1, []]);
    for (const chat of chats) expect((await it.say(chat, "go on", { model: other })).status).toBe("done");
    expect([it.refusals(), statSync(path).mtimeMs]).toEqual([[], before]);
  });
});
