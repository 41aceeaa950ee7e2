import { appendFileSync, chmodSync, existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import deferred from "p-defer";
import { expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { codex, command, installWithCodex, patch } from "../harness/codex.ts";
import { bash, claude, install, other } from "../harness/index.ts";
import { runSql } from "../harness/sql.ts";
import { fingerprint, read, run, summary } from "./repositories.ts";
import { changesOf, preview, quickChat, restore, startCommand, tool, toStart, undo } from "./restoring.ts";

const lines = Array.from({ length: 20 }, (_, index) => `line ${index + 1}\n`).join("");

function replaceLine(model, file_path, old_string, new_string) {
  if (model === codex) return [patch(`*** Update File: ${file_path}\n@@\n-${old_string}\n+${new_string}`)];
  return [
    tool("Read", { file_path }),
    tool("Edit", { file_path, old_string: `${old_string}\n`, new_string: `${new_string}\n` }),
  ];
}

test.each([claude, codex, other])("on %s, a restore undoes what the tools did and nothing else", async (model) => {
  const t = await (model === codex ? installWithCodex() : install());
  const shell = model === codex ? command : bash;
  const path = t.folder({ "a.txt": lines, ".gitignore": "local.ini\n", "local.ini": "port=1\n" });
  chmodSync(join(path, "local.ini"), 0o600);
  const project = await t.project({ path, permissions: "ask" });
  const chat = await t.chat(project, { model });
  const neighbour = await t.chat(project, { model: model === codex ? "openai/gpt-5" : other, permissions: "allow" });
  const answer = async (decision) => t.post(`/api/approvals/${(await t.approval(chat)).id}`, { decision });

  t.api.next(...replaceLine(model, join(path, "a.txt"), "line 1", "agent 1"));
  t.api.next(...replaceLine(model, join(path, "local.ini"), "port=1", "port=2"));
  t.api.next(shell("echo agent 2 >> a.txt"), "Done.");
  const first = await t.send(chat, "Edit");
  for (const _edit of ["a.txt", "local.ini"]) await answer("allow");
  await t.approval(chat);
  t.folder({ "a.txt": read(path, "a.txt").replace("line 15", "mine 15"), "mine.txt": "mine\n" }, path);
  await answer("allow");
  await t.ended(first);
  const changes = await changesOf(t, first);
  expect(summary(changes)).toEqual(["modified a.txt", "modified local.ini"]);
  expect(changes.files[0].lines).toEqual({ added: 2, removed: 1 });

  t.api.next(shell("rm a.txt"));
  const denied = await t.send(chat, "Remove");
  await t.approval(chat);
  t.folder({ "meanwhile.txt": "mine\n" }, path);
  t.api.next(bash("echo theirs > theirs.txt"), "Done.");
  await t.say(neighbour, "Write");
  await answer("deny");
  await t.ended(denied);
  expect(summary(await changesOf(t, denied))).toEqual([]);

  await t.patch(`/api/chats/${chat.id}`, { permissions: "allow" });
  const { finish } = await startCommand(t, chat, "echo more >> theirs.txt", shell);
  t.folder({ "typed.txt": "mine\n" }, path);
  const to = { beforeTurn: (await finish()).id };
  expect(await restore(t, chat, to)).toMatchObject({ files: 1, skipped: ["typed.txt"] });
  expect([read(path, "theirs.txt"), read(path, "typed.txt")]).toEqual(["theirs\n", "mine\n"]);
  expect(await restore(t, chat, { beforeTurn: denied.id })).toMatchObject({
    id: null,
    files: 0,
    backup: null,
    skipped: [],
  });

  appendFileSync(join(path, "a.txt"), "mine at the end\n");
  const [before, said] = [fingerprint(path), await t.messages(chat)];
  expect(await preview(t, chat, toStart)).toMatchObject({ editedSince: ["a.txt"], unticked: [] });
  const { backup } = await restore(t, chat, toStart);
  expect(read(path, "a.txt")).toBe(`${lines.replace("line 15", "mine 15")}mine at the end\n`);
  expect([read(path, "local.ini"), statSync(join(path, "local.ini")).mode & 0o777]).toEqual(["port=1\n", 0o600]);
  expect(Object.keys(fingerprint(path))).toEqual(Object.keys(before));
  expect(fingerprint(backup)).toEqual({ "a.txt": before["a.txt"], "local.ini": before["local.ini"] });

  await undo(t, chat);
  expect([fingerprint(path), await t.messages(chat)]).toEqual([before, said]);
  expect(t.refusals()).toEqual([]);
});

test("what is written beside a running command goes to its author, or is unticked", async () => {
  const t = await install();
  const path = t.folder({ "both.txt": "" });
  const chat = await quickChat(t, path);
  const neighbour = await t.chat({ id: chat.projectId }, { model: other });
  const { turn, finish } = await startCommand(t, chat, "echo own > own.txt");
  t.api.next(tool("Write", { file_path: "tool.txt", content: "theirs\n" }), bash("echo theirs > shell.txt"), "Done.");
  const theirs = await t.say(neighbour, "Write");
  t.folder({ "typed.txt": "mine\n" }, path);
  await finish();

  expect((await changesOf(t, theirs)).files.map(({ path, uncertain }) => [path, uncertain])).toEqual([
    ["shell.txt", undefined],
    ["tool.txt", undefined],
  ]);
  expect((await changesOf(t, turn)).files.map(({ path, uncertain }) => [path, uncertain])).toEqual([
    ["own.txt", undefined],
    ["typed.txt", true],
  ]);
  expect((await preview(t, chat, toStart)).unticked).toEqual([{ path: "typed.txt", reason: "unknown_author" }]);
  const { backup } = await restore(t, chat, toStart, { include: ["typed.txt"], exclude: ["own.txt"] });
  expect([readdirSync(path), read(backup, "typed.txt")]).toEqual([
    ["both.txt", "own.txt", "shell.txt", "tool.txt"],
    "mine\n",
  ]);
});

test("changes to other lines, bytes and modes are merged, and a real clash is unticked", async () => {
  const t = await install();
  const latin = (text) => Buffer.from(text, "latin1");
  const start = {
    crlf: latin("a\r\nb\r\ncaf\xe9\r\nd"),
    clash: lines,
    bin: "\0a",
    mode: "a\n",
    moved: lines,
    gone: "a\n",
  };
  const path = t.folder({ ...start, twice: "a\nb\n" });
  const chat = await quickChat(t, path);
  const turn = await run(
    t,
    chat,
    "sed -i 's/^a/A/' crlf twice; sed -i 's/line 2$/agent/' clash; printf '\\0b' > bin; chmod +x mode; mv moved renamed; echo b >> gone",
  );
  const clash = lines.replace("line 2\n", "mine\n").replace("line 9\n", "mine too\n");
  const mine = { crlf: latin("A\r\nB\r\ncaf\xe9\r\nd"), clash, bin: "\0c", mode: "mine\n", renamed: "mine\n" };
  t.folder({ ...mine, twice: "a\nb\nmine\n" }, path);
  rmSync(join(path, "gone"));

  const { unticked } = await preview(t, chat, toStart);
  expect(unticked).toEqual(["bin", "clash", "gone", "renamed"].map((path) => ({ path, reason: "conflict" })));
  for (const [ticks, detail] of [
    [{ include: ["clahs"] }, 'The preview lists no file "clahs".'],
    [{ include: ["bin"], exclude: ["bin"] }, "both included and excluded"],
  ]) {
    await expect(restore(t, chat, toStart, ticks)).rejects.toThrow(JSON.stringify(detail).slice(1, -1));
  }
  await restore(t, chat, toStart, { include: ["clash"] });
  const merged = {
    crlf: latin("a\r\nB\r\ncaf\xe9\r\nd"),
    clash: lines.replace("line 9\n", "mine too\n"),
    moved: lines,
  };
  expect(fingerprint(path)).toEqual(fingerprint(t.folder({ ...mine, ...merged, twice: "a\nb\nmine\n" })));
  expect(statSync(join(path, "mode")).mode & 0o111).toBe(0);

  await restore(t, chat, { afterTurn: turn.id });
  expect(fingerprint(path).crlf).toBe(fingerprint(t.folder(mine)).crlf);
  expect([read(path, "clash").includes("agent\n"), read(path, "clash").includes("mine too")]).toEqual([true, true]);
});

test("a file is not put back over a folder that holds the user's files, even ignored ones", async () => {
  const t = await install();
  const path = t.folder({ out: "a file\n", ".gitignore": "*.log\n" });
  const chat = await quickChat(t, path);
  await run(t, chat, "rm out; mkdir out; echo made > out/made");
  t.folder({ "out/mine.log": "mine\n" }, path);

  expect((await preview(t, chat, toStart)).unticked).toEqual([{ path: "out", reason: "blocked" }]);
  await expect(restore(t, chat, toStart, { include: ["out"] })).rejects.toThrow("while out/mine.log is in its way");
  expect(readdirSync(join(path, "out"))).toEqual(["made", "mine.log"]);
});

test("an undo takes back a retry too, keeps later edits, and outlasts a restart and a sweep", async () => {
  const t = await install();
  const path = t.folder({ "a.txt": lines });
  const chat = await quickChat(t, path);
  await expect(undo(t, chat)).rejects.toThrow("No files were restored in this chat.");
  const turn = await run(t, chat, "echo first >> a.txt; echo key > made; chmod 600 made");
  const said = await t.messages(chat);
  const { id, backup } = await restore(t, chat, { beforeTurn: turn.id });
  t.api.next(bash("echo second >> a.txt; touch retried"), "Done.");
  await t.ended(await t.post(`/api/chats/${chat.id}/retry`, { turn: turn.id }));
  t.folder({ "a.txt": `mine\n${read(path, "a.txt")}` }, path);
  await t.delete(`/api/chats/${(await quickChat(t, t.folder())).id}`);
  await t.delete("/api/trash");
  await t.restart();

  expect((await t.get(`/api/chats/${chat.id}/rewind/restores`)).items).toMatchObject([{ id, files: 2, backup }]);
  expect(await undo(t, chat, { restore: id })).toMatchObject({ files: 3, skipped: [] });
  expect([read(path, "a.txt"), readdirSync(path)]).toEqual([`mine\n${lines}first\n`, ["a.txt", "made"]]);
  expect([statSync(join(path, "made")).mode & 0o777, await t.messages(chat)]).toEqual([0o600, said]);
  await expect(undo(t, chat, { restore: id })).rejects.toThrow("no such restore");
  await undo(t, chat);
  expect([read(path, "a.txt"), existsSync(join(path, "retried"))]).toEqual([`mine\n${lines}second\n`, true]);
});

test("parallel calls, and those of a background subagent after the turn's end, are undone with the turn", async () => {
  const t = await install();
  const path = t.folder();
  const chat = await t.chat(await t.project({ path }));
  const write = (name) => ({ name: "Write", input: { file_path: join(path, name), content: "agent\n" } });
  const task = { description: "Note", prompt: "Write the note", run_in_background: true };
  const turnEnd = deferred<void>();
  t.api.next({ toolCalls: [write("one"), write("two"), { name: "Agent", input: task }] });
  t.api.use(({ prompt, toolResults }) =>
    prompt === task.prompt && toolResults.length === 0
      ? turnEnd.promise.then(() => ({ toolCalls: [write("late")] }))
      : "Done.",
  );
  const turn = await t.say(chat, "Start");
  t.folder({ mine: "mine\n" }, path);
  turnEnd.resolve();

  await expect.poll(async () => summary(await changesOf(t, turn))).toEqual(["added late", "added one", "added two"]);
  await expect.poll(() => restore(t, chat, toStart).catch(String)).toMatchObject({ files: 3 });
  expect(readdirSync(path)).toEqual(["mine"]);
});

test("what a slow script writes by name is undone, and what the user saves meanwhile is left", async () => {
  const t = await install();
  const script = `const fs = require("fs");
    fs.writeFileSync(process.env.HOME + "/started", "");
    while (fs.statSync("both.txt").size === 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    setTimeout(() => {
      fs.writeFileSync("out.txt", fs.readFileSync("in.txt", "utf8").toUpperCase());
      fs.appendFileSync("both.txt", "built\\n");
      fs.writeFileSync("new.txt", "built\\n");
    }, ${limits.briefCommandMs + 100});`;
  const scripts = { build: "node build.cjs", prebuild: "sh stamp.sh" };
  const path = t.folder({
    "package.json": JSON.stringify({ scripts }),
    "build.cjs": script,
    "stamp.sh": "date > stamp.txt",
    "in.txt": "old\n",
    "out.txt": "OLD\n",
    "both.txt": "",
  });
  const chat = await quickChat(t, path);
  t.api.next(bash("npm run --no-update-notifier --offline build"), "Done.");
  const turn = await t.send(chat, "Build");
  await expect.poll(() => existsSync(join(t.home, "started"))).toBe(true);
  t.folder({ "in.txt": "mine\n", "both.txt": "mine\n" }, path);
  await t.ended(turn);
  expect(await restore(t, chat, toStart)).toMatchObject({ files: 3, skipped: ["both.txt", "in.txt"] });
  expect(["out.txt", "in.txt"].map((name) => read(path, name))).toEqual(["OLD\n", "mine\n"]);
});

test("of a checkpoint that spans a whole turn, what the calls spell out is undone and the rest is unticked", async () => {
  const t = await install();
  const path = t.folder({ "a.txt": lines, "b.txt": "" });
  const chat = await quickChat(t, path);
  t.api.next(...replaceLine(other, "a.txt", "line 1", "agent 1"));
  t.api.next(bash("echo new > c.txt; echo agent >> b.txt; echo MINE | tr A-Z a-z | tee -a b.txt > d.txt"), "Done.");
  await t.say(chat, "Edit");
  // Format 8 knew of no change whose it was. The line that no call spells out stands for one of the user's.
  await runSql(t, `update checkpoints set steps = replace(steps, '"isSure":true', '"isSure":false')`);
  expect(await restore(t, chat, toStart)).toMatchObject({ files: 2, skipped: ["b.txt", "d.txt"] });
  expect([read(path, "a.txt"), read(path, "b.txt")]).toEqual([lines, "agent\nmine\n"]);
});
