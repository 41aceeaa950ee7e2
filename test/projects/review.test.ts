import {
  chmodSync,
  existsSync,
  lstatSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { install, timesSent } from "../harness/index.ts";
import { git, read, repository, run, summary } from "./repositories.ts";
import { changesOf, quickChat, startCommand } from "./restoring.ts";

const lines = Array.from({ length: 20 }, (_, index) => `line ${index + 1}\n`).join("");
const edited = lines.replace("line 2\n", "two\nmore\n").replace("line 19", "nineteen");
const latin = (text) => Buffer.from(text, "latin1");

function revert(t, chat, scope, { files }, paths, hunk) {
  const chosen = files.filter(({ path }) => paths.includes(path)).map(({ path, version }) => ({ path, version }));
  return t.library.chats.revert(chat.id, { ...scope, files: chosen, hunk });
}

test("a chat's diff is live, and follows a revert of a hunk, of a file and its undo", async () => {
  const t = await install();
  const path = t.folder({ "a.txt": lines });
  const chat = await quickChat(t, path);
  const ofChat = () => t.get(`/api/chats/${chat.id}/changes`);
  const first = await run(t, chat, "sed -i 's/^line 2$/two\\nmore/; s/line 19/nineteen/' a.txt");
  t.api.next({ toolCalls: [{ name: "Write", input: { file_path: join(path, "new.txt"), content: "new\n" } }] });
  const { turn, finish } = await startCommand(t, chat, "true");
  expect(summary(await changesOf(t, turn))).toEqual(["added new.txt"]);
  const shown = await ofChat();
  expect(summary(shown)).toEqual(["modified a.txt", "added new.txt"]);
  await expect(revert(t, chat, { of: "chat" }, shown, ["a.txt"])).rejects.toThrow("at work");
  await finish();

  const { backup } = await revert(t, chat, { of: "turn", turnId: first.id }, await changesOf(t, first), ["a.txt"], 1);
  expect([read(path, "a.txt"), read(backup, "a.txt")]).toEqual([lines.replace("line 19", "nineteen"), edited]);
  expect((await ofChat()).files[0].lines).toEqual({ added: 1, removed: 1 });
  await expect(revert(t, chat, { of: "chat" }, shown, ["a.txt"], 1)).rejects.toThrow("no longer as that diff showed");
  t.folder({ "new.txt": "mine\n" }, path);
  await expect(revert(t, chat, { of: "chat" }, shown, ["new.txt"])).rejects.toThrow("has changed after");

  expect((await t.cli(["revert", chat.id, "a.txt"])).stdout).toContain("Reverted a.txt. A copy is in");
  expect([read(path, "a.txt"), summary(await changesOf(t, first))]).toEqual([lines, []]);
  t.folder({ "a.txt": lines.replace("line 10", "mine") }, path);
  await t.post(`/api/chats/${chat.id}/revert/undo`, {});
  expect(read(path, "a.txt")).toBe(lines.replace("line 10", "mine").replace("line 19", "nineteen"));
  expect((await t.get(`/api/chats/${chat.id}/rewind/restores`)).items).toEqual([]);

  await t.say(chat, "Go on");
  await t.say(chat, "And on");
  const told =
    '- Reverted one hunk of the changes to "a.txt".\n- Reverted changes to "a.txt".\n- Undid a revert of "a.txt".';
  expect(timesSent(t.lastRequest, told)).toBe(1);
});

test("a branch is compared with where it left its base, and every kind of file is reverted byte for byte", async () => {
  const t = await install();
  const odd = '-é *"[x]\n.txt';
  const crlf = (text) => text.replaceAll("\n", "\r\n");
  const before = {
    "crlf.txt": latin(`\xef\xbb\xbf${crlf(lines)}`),
    "open.txt": latin(`caf\xe9\n${lines}end`),
    "converted.bat": latin(crlf(lines)),
    "binary.bin": latin("\0\x01"),
    "gone/run.sh": latin("exit\n"),
    [odd]: latin("odd\n"),
  };
  const source = repository(t, { ...before, "old.txt": `${lines}old\n`, ".gitattributes": "*.bat text eol=crlf\n" });
  chmodSync(join(source, "gone/run.sh"), 0o755);
  symlinkSync("crlf.txt", join(source, "link"));
  git(t, source, "add", ".");
  git(t, source, "commit", "--message=Modes");
  const chat = await quickChat(t, source);
  const { worktree: path } = await t.post(`/api/chats/${chat.id}/worktree`, {});
  t.folder({ "later.txt": "on the base\n" }, source);
  git(t, source, "add", ".");
  git(t, source, "commit", "--message=Later");

  renameSync(join(path, "old.txt"), join(path, "new.txt"));
  git(t, path, "add", ".");
  git(t, path, "commit", "--message=Rename");
  for (const name of ["gone", "link"]) rmSync(join(path, name), { recursive: true });
  const after = {
    "crlf.txt": latin(`\xef\xbb\xbf${crlf(edited)}`),
    "open.txt": latin(`caf\xe9\n${edited}end\n`),
    "converted.bat": latin(crlf(edited)),
    "new.txt": `${edited}old\n`,
    "binary.bin": latin("\0\x02"),
    link: "no link\n",
    [odd]: "changed\n",
  };
  t.folder(after, path);
  chmodSync(join(path, "crlf.txt"), 0o755);
  const notUtf8 = Buffer.concat([Buffer.from(path), latin("/caf\xe9.txt")]);
  writeFileSync(notUtf8, "new\n");
  const scope = { of: "branch" };
  const ofBranch = () => t.get(`/api/chats/${chat.id}/changes/branch`);
  const bytes = (name) => readFileSync(join(path, name), "latin1");
  const shown = await ofBranch();
  expect([shown.base, shown.files.length]).toEqual(["main", 10]);

  const brief = await t.get(`/api/chats/${chat.id}/changes/branch?patchBytes=0`);
  expect(summary(brief)).toEqual(summary(shown));

  const half = lines.replace("line 19", "nineteen");
  await revert(t, chat, scope, shown, ["crlf.txt"], 1);
  await revert(t, chat, scope, shown, ["converted.bat"], 1);
  await revert(t, chat, scope, shown, ["open.txt"], 2);
  await revert(t, chat, scope, shown, ["old.txt", "new.txt"], 1);
  expect(["crlf.txt", "converted.bat", "open.txt", "new.txt"].map(bytes)).toEqual([
    `\xef\xbb\xbf${crlf(half)}`,
    crlf(half),
    `caf\xe9\n${lines.replace("line 2\n", "two\nmore\n")}end`,
    `${half}old\n`,
  ]);
  await expect(revert(t, chat, scope, shown, ["link"], 1)).rejects.toThrow("cannot be reverted in parts");

  const rest = await ofBranch();
  await revert(
    t,
    chat,
    scope,
    rest,
    rest.files.map((file) => file.path),
  );
  expect(summary(await ofBranch())).toEqual([]);
  for (const [name, content] of Object.entries(before)) expect(bytes(name), name).toBe(content.toString("latin1"));
  const isRunnable = (name) => (lstatSync(join(path, name)).mode & 0o100) !== 0;
  expect([
    readlinkSync(join(path, "link")),
    isRunnable("gone/run.sh"),
    isRunnable("crlf.txt"),
    existsSync(notUtf8),
  ]).toEqual(["crlf.txt", true, false, false]);
  await t.library.chats.undoRevert(chat.id);
  expect(await ofBranch()).toEqual(rest);
});

test("undoing a revert credits a turn with no change that was not its own", async () => {
  const t = await install();
  const chat = await quickChat(t, t.folder({ "a.txt": lines }));
  const first = await run(t, chat, "sed -i 's/^line 2$/two/' a.txt");
  const second = await run(t, chat, "sed -i 's/^line 19$/nineteen/' a.txt");
  await revert(t, chat, { of: "turn", turnId: second.id }, await changesOf(t, second), ["a.txt"]);
  await t.post(`/api/chats/${chat.id}/revert/undo`, {});
  for (const turn of [first, second])
    expect((await changesOf(t, turn)).files[0].lines).toEqual({ added: 1, removed: 1 });
});
