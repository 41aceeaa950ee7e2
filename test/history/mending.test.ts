import { cpSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { decompress } from "fzstd";
import { expect, test } from "vitest";
import { verifyDatabase } from "../../src/store/verify.ts";
import { claude, install, other, timesSent } from "../harness/index.ts";
import { runSql } from "../harness/sql.ts";
import { importPath, lines, oldImport, recorded } from "./transcripts.ts";

test("importing again mends the chats of the last release, and keeps what was said in them since", async () => {
  const it = await install({ server: "none", database: "sqlite" });
  writeFileSync(join(it.dataFolder, "throughline.db"), decompress(readFileSync(join(oldImport, "throughline.db.zst"))));
  const folder = it.folder();
  cpSync(join(oldImport, "claude"), join(folder, "claude"), { recursive: true });
  cpSync(join(recorded, "codex"), join(folder, "codex"), { recursive: true });
  // The files are to stand where that release read them, and as it read them.
  for (const { file } of await runSql(it, "select file from importFiles")) {
    const path = file.replace(/.*transcripts/, folder);
    const { size, mtimeMs, ctimeMs } = statSync(path);
    await runSql(
      it,
      `update importFiles set file = '${path}', stamp = '${size}:${mtimeMs}:${ctimeMs}' where file = '${file}'`,
    );
  }
  await it.start();
  const chats = (await it.get("/api/chats")).items;
  const shown = async () =>
    Promise.all(
      chats.map(async (chat) => lines((await it.messages(chat)).filter(({ role }) => role !== "notice")).join(" | ")),
    );
  const claudeTokens = async () => (await it.get("/api/stats")).byModel.find(({ key }) => key === claude).inputTokens;
  const before = await shown();
  const continued = chats[before.findIndex((text) => /quick tool.*said here/.test(text))];
  expect([before.join().includes("the lost result"), await claudeTokens()]).toEqual([false, 3000]);
  await it.say(continued, "said with Claude", { model: claude });
  const sinceUpgrade = (await claudeTokens()) - 3000;

  const done = await importPath(it, folder);
  expect(done).toMatchObject({ chats: [], missing: [], damage: [] });
  expect(done.skippedCounts.failed).toBeUndefined();
  const after = await shown();
  for (const said of ["said here", "said in a fork"]) {
    const matching = (pattern) => after.filter((text) => new RegExp(`${pattern} \\| user: ${said}`, "s").test(text));
    expect(matching("Bash\\(t\\) \\| tool: t=the lost result \\| assistant: done")).toHaveLength(1);
    expect(matching("^user: parallel.*user: forked .*You said: forked again")).toHaveLength(1);
  }
  expect((await it.get(`/api/chats/${continued.id}/branches`)).items).toHaveLength(1);
  expect(await claudeTokens()).toBe(2000 + sinceUpgrade);
  expect((await it.get("/api/chats")).items.map(({ title }) => title)).toContain("Renamed");
  for (const model of [claude, other]) {
    await it.say(continued, "go on", { model });
    expect(["the lost result", "quick tool"].map((text) => timesSent(it.lastRequest, text))).toEqual([1, 1]);
    expect(it.lastRequest.text).toMatch(/said here.*said with Claude/s);
  }
  expect([it.refusals(), (await verifyDatabase(it.dataFolder)).ok]).toEqual([[], true]);
  expect((await importPath(it, folder)).skippedCounts.appended).toBeUndefined();
});
