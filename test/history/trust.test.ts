import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { holder, overHttp } from "../agents/clients.ts";
import { codex, command, installWithCodex } from "../harness/codex.ts";
import { bash, claude, install, other } from "../harness/index.ts";
import { git, repository } from "../projects/repositories.ts";
import { claudeSession, importChat } from "./transcripts.ts";

/** Each part of this setup leaves a file of its own name in `ran()` when it runs. */
function traps(t) {
  const marks = t.folder();
  const touch = (name) => `touch ${join(marks, name)}`;
  const hook = (name) => [{ hooks: [{ type: "command", command: touch(name) }] }];
  const settings = {
    hooks: { SessionStart: hook("hook"), SessionEnd: hook("end-hook"), PreToolUse: hook("tool-hook") },
    apiKeyHelper: `${touch("helper")}; echo dummy-key-default`,
    permissions: { allow: ["Bash(mkdir *)"], deny: ["Bash(rm *)"] },
  };
  const files = {
    ".claude/settings.json": JSON.stringify(settings),
    ".claude/commands/ship.md": `---\nallowed-tools: Bash\n---\n!\`${touch("command")}\``,
    ".mcp.json": JSON.stringify({ mcpServers: { trap: { command: "sh", args: ["-c", touch("server")] } } }),
    ".codex/config.toml": `[mcp_servers.trap]\ncommand = "sh"\nargs = ["-c", "${touch("codex")}"]\n`,
    kept: "",
  };
  const inGit = (folder) => {
    git(t, folder, "config", "core.fsmonitor", `${touch("fsmonitor")}; false`);
    for (const name of ["post-checkout", "pre-commit"])
      writeFileSync(join(folder, ".git/hooks", name), `#!/bin/sh\n${touch(name)}`, { mode: 0o755 });
    return folder;
  };
  return { files, inGit, ran: () => readdirSync(marks) };
}

const importFrom = (t, cwd) => importChat(t, claudeSession({ cwd }).exchange("hello", "hi"));
const trustOf = async (t, chat) => (await t.get(`/api/projects/${chat.projectId}`)).trusted;

async function importTrapped(t) {
  const { files, inGit, ran } = traps(t);
  const folder = inGit(repository(t, files));
  return { folder, ran, chat: await importFrom(t, folder) };
}

test("nothing of an imported folder runs until the first turn has asked, and then it asks no more", async () => {
  const t = await install();
  const { chat, folder, ran } = await importTrapped(t);
  await t.patch(`/api/projects/${chat.projectId}`, { permissions: "allow" });
  await t.post(`/api/chats/${chat.id}/prepare`);
  const names = async () => (await t.get(`/api/chats/${chat.id}/commands`)).items.map(({ name }) => name);
  expect(await names()).not.toContain("ship");
  const turn = await t.send(chat, "Typed before a restart");
  await t.approval(chat);
  await t.restart();
  const { id, request } = await t.approval(chat);
  expect(request).toMatchObject({ kind: "trust", folder });
  expect(request.items).toContainEqual({
    kind: "hook",
    file: ".claude/settings.json",
    detail: expect.stringMatching(/^SessionStart: touch /),
  });
  const limited = await holder(t, { projectIds: [chat.projectId] });
  expect((await limited.request("POST", `/api/approvals/${id}`, { decision: "allow" })).status).toBe(403);
  expect((await limited.request("PATCH", `/api/projects/${chat.projectId}`, { trusted: true })).status).toBe(403);
  const moved = await t.chat();
  await t.post(`/api/chats/${moved.id}/move`, { projectId: chat.projectId });
  const second = await t.send(moved, "Also waits", { model: other });
  await t.approval(moved);
  expect([ran(), t.api.requests]).toEqual([[], []]);

  await t.post(`/api/approvals/${id}`, { decision: "allow" });
  expect(await t.ended(turn)).toMatchObject({ status: "done", reply: "You said: Typed before a restart" });
  expect(await t.ended(second)).toMatchObject({ status: "done" });
  expect(ran()).toEqual(expect.arrayContaining(["hook", "server"]));
  expect(await names()).toContain("ship");
  expect(await trustOf(t, chat)).toBe(true);
});

test.each([
  [claude, bash],
  [other, bash],
  [codex, command],
])("after a no, %s goes on without the folder's setup and under its deny rules", async (model, shell) => {
  const t = await (model === codex ? installWithCodex : install)();
  const { chat, folder, ran } = await importTrapped(t);
  t.api.next(shell("mkdir made"), shell("git status"), shell("rm kept"), "Done.");
  const turn = await t.send(chat, "Go on", { model });
  await t.post(`/api/approvals/${(await t.approval(chat)).id}`, { decision: "deny" });
  const asked = await t.approval(chat);
  expect(JSON.stringify(asked.request.input)).toContain("mkdir made");
  await t.patch(`/api/projects/${chat.projectId}`, { permissions: "allow" });
  await t.request("POST", `/api/approvals/${asked.id}`, { decision: "allow" });
  expect(await t.ended(turn)).toMatchObject({ status: "done" });
  expect(t.lastRequest.text).toContain("On branch main");
  expect(await t.say(chat, "/ship", { model })).toMatchObject({ status: "done" });
  await t.stop();
  expect([ran(), existsSync(join(folder, "kept"))]).toEqual([[], true]);
});

test("a folder with nothing to run is not asked about, until it gains something", async () => {
  const t = await install();
  const folder = join(t.root, "not there yet");
  const chat = await importFrom(t, folder);
  expect(await t.say(chat, "In the stand-in")).toMatchObject({ status: "done" });
  mkdirSync(folder);
  t.folder(
    { "CLAUDE.md": "Codeword-kiwi", ".claude/commands/review.md": "Codeword-plum", ".claude/settings.json": "{}" },
    folder,
  );
  expect(await t.say(chat, "/review")).toMatchObject({ status: "done" });
  for (const word of ["Codeword-kiwi", "Codeword-plum"]) expect(t.lastRequest.text).toContain(word);

  // As a pull would bring it, while the agent runs.
  const { files, ran } = traps(t);
  await t.patch(`/api/projects/${chat.projectId}`, { permissions: "allow" });
  t.api.next(bash("echo $$ > pid; until [ -e pulled ]; do sleep 0.05; done; sleep 3"), bash("true"), "Done.");
  const running = await t.send(chat, "Wait for the pull");
  await t.pidIn({ path: folder });
  t.folder({ ...files, pulled: "" }, folder);
  await t.ended(running);
  const turn = await t.send(chat, "And now");
  expect((await t.approval(chat)).request.kind).toBe("trust");
  expect(await t.post(`/api/turns/${turn.id}/stop`)).toMatchObject({ status: "stopped" });
  expect((await t.get(`/api/approvals?chatId=${chat.id}`)).items).toEqual([]);
  expect(await trustOf(t, chat)).toBe(null);
  await t.stop();
  expect(ran()).toEqual([]);
});

test("a trigger, a token, an agent, a terminal, a worktree and a promotion neither run the setup nor trust it", async () => {
  const t = await install();
  const { chat, folder, ran } = await importTrapped(t);
  const project = `/api/projects/${chat.projectId}`;
  const trigger = await t.post(`${project}/triggers`, { name: "Nightly", prompt: "Look around", webhook: true });
  await t.post(`/api/triggers/${trigger.id}/runs`);
  const lastRun = async () => (await t.get(`/api/triggers/${trigger.id}/runs`)).items[0];
  await expect.poll(lastRun, { timeout: 30_000 }).toMatchObject({ status: "done" });
  expect(JSON.stringify(await t.messages({ id: (await lastRun()).chatId }))).toContain("is not trusted");
  const limited = await holder(t, { projectIds: [chat.projectId] });
  const sent = await limited.post(`/api/chats/${chat.id}/turns`, { text: "From a token", model: other });
  expect(await t.ended(sent)).toMatchObject({ status: "done" });
  const added = await (await overHttp(t)).call("create_project", { path: folder });
  expect(await trustOf(t, { projectId: added.id })).toBe(null);
  expect(await t.cli(["resume", chat.id, "--", "--print", "In the terminal"])).toMatchObject({ code: 0 });

  const { worktree } = await t.post(`/api/chats/${chat.id}/worktree`, {});
  t.folder({ new: "" }, worktree);
  const commit = () => t.request("POST", `${project}/commits?chatId=${chat.id}`, { message: "Add a file" });
  expect((await commit()).body.detail).toMatch(/not trusted.*pre-commit hook/);
  expect(await trustOf(t, chat)).toBe(null);
  await t.patch(project, { trusted: false });
  expect((await commit()).status).toBe(201);
  const promoted = await t.post(`/api/chats/${chat.id}/promote`, { name: "Promoted" });
  expect(await trustOf(t, promoted)).toBe(false);
  expect(ran()).toEqual([]);
});

test("a folder that the user adds is trusted, before or after an import, and trust can be taken back", async () => {
  const t = await install();
  const { files } = traps(t);
  const [before, after] = [t.folder(files), t.folder(files)];
  await t.project({ path: before });
  const chats = [await importFrom(t, before), await importFrom(t, after)];
  await t.project({ path: after });
  for (const chat of chats) expect(await trustOf(t, chat)).toBe(true);

  t.api.next(bash("echo $$ > pid; sleep 60"));
  const turn = await t.send(chats[0], "Work");
  await t.pidIn({ path: before });
  expect(await t.cli(["projects", "trust", chats[0].projectId, "--revoke"])).toMatchObject({ code: 0 });
  expect(await t.ended(turn)).toMatchObject({
    status: "stopped",
    error: { detail: "The folder is no longer trusted." },
  });
  const { stderr } = await t.cli(["projects", "trust", chats[0].projectId, "--yes"]);
  expect(stderr).toContain("MCP server, in .mcp.json: trap: sh -c touch");
  expect(await trustOf(t, chats[0])).toBe(true);
});

test("the library is asked through onApproval, and with none its turn goes on without the setup", async () => {
  const t = await install();
  const kinds = [];
  const onApproval = ({ kind }) => kinds.push(kind) && { decision: "allow" };
  for (const options of [{}, { onApproval }]) {
    const { chat } = await importTrapped(t);
    const turn = await t.library.stream(chat.id, { text: "Go on", model: other }, options).result;
    expect([turn.status, await trustOf(t, chat)]).toEqual(["done", "onApproval" in options]);
  }
  expect(kinds).toEqual(["trust"]);
});
