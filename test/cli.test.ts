import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, how, install, other, timesSent } from "./harness/index.ts";

async function json(t, args, options) {
  const { stdout, stderr } = await t.cli([...args, "--json"], options);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout);
}

test("send --demo runs a turn with no server and no key, labelled, in a data folder of its own", async () => {
  const t = await install({ server: "none", env: { ANTHROPIC_API_KEY: undefined } });
  const { code, stdout, stderr } = await t.cli(["send", "--demo", "hello"]);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/scripted demo.*hello/s)]);
  expect(stderr).toMatch(/^Demo: /);
  const next = await json(t, ["send", "--demo", "--chat", stderr.match(/--chat (\w+)/)[1], "again"]);
  expect([how(next), next.continuity.cacheMiss]).toEqual(["done reattach/session_shutdown", null]);
  expect([readdirSync(t.dataFolder).sort(), t.api.requests]).toEqual([["config.json", "demo"], []]);
  const elsewhere = await t.cli(["send", "--demo", "--model", "openai/gpt-5", "hello"]);
  expect(elsewhere.stderr).toContain("set OPENAI_API_KEY before Throughline starts without --demo.");
});

test("with no key, send and doctor say how to get going, and nothing is stored", async () => {
  const env = { ANTHROPIC_API_KEY: undefined };
  const t = await install({ server: "none", database: "sqlite", env, config: { providers: {} } });
  expect(await t.cli(["send", "hello"])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(/ANTHROPIC_API_KEY.*--demo/),
  });
  expect(await json(t, ["projects"])).toEqual([]);
  const findings = await json(t, ["doctor", "--port", new URL(t.api.url).port]);
  expect(findings.map(({ name, ok, remedy }) => [name, ok, Boolean(remedy)])).toEqual([
    ["Node", true, false],
    ["Claude binary", true, false],
    ["Codex", true, false],
    ["Data folder", true, false],
    ["Key", false, true],
    ["Who pays", true, false],
    ["Port", false, true],
  ]);
});

/** Sends twice from the folder "my work": with a prompt in its arguments, and then with one on stdin. */
async function sendTwice(t) {
  const cwd = t.folder({}, "my work");
  t.api.next({ text: "Looking.", ...bash("touch made") }, "All \u001b[31mdone.");
  const first = await t.cli(["send", "--permissions", "allow", "Make", "it"], { cwd });
  expect(first).toMatchObject({
    code: 0,
    stdout: "Looking.\nAll \ufffd[31mdone.\n",
    stderr: expect.stringContaining("Bash touch made"),
  });
  expect(existsSync(join(cwd, "made"))).toBe(true);

  const id = first.stderr.match(/--chat (\w+)/)[1];
  const second = await json(t, ["send", "--chat", id], { input: "\ufeffFrom\r\nstdin\r\n" });
  expect([second.reply, timesSent(t.lastRequest, "Make it")]).toEqual(["You said: From\nstdin", 1]);
  return { id, second };
}

/** Presses Ctrl-C in mid-reply, and gives the exit code. */
async function codeOfStop(t) {
  t.api.next({ text: "So far", stall: "after" });
  const running = t.cli(["send", "slow"]);
  await expect.poll(() => running.output.stdout).toBe("So far");
  running.child.kill("SIGINT");
  return (await running).code;
}

const refused = { code: 2, stdout: "", stderr: expect.stringMatching(/.\n./) };
const failedOnKey = { code: 1, stderr: expect.stringContaining("refused the API key") };

test("send starts a chat in the current folder, prints only the reply, and goes on from stdin", async () => {
  const t = await install();
  const { id, second } = await sendTwice(t);
  expect(how(second)).toBe("done delta/prefix_matched");
  expect((await t.cli(["chats"])).stdout).toMatch(new RegExp(`${id}.*idle +my work +Make it`));
  expect((await t.cli(["show", id])).stdout).toMatch(/Turn 1.*> Make it.*→ Bash touch made.*Turn 2.*> From\n> stdin/s);
  expect((await t.cli(["explain", id])).stdout).toMatch(
    /first turn\. \(new_chat\).*\(bootstrap\).*read from the cache.*Estimated cost.*Turn 2/s,
  );
  expect((await t.cli(["stats"])).stdout).toMatch(/new_chat +1.*my work +2.*default +2.*total +2/s);
});

test("the exit code tells a failure, a refusal and a stop apart", async () => {
  const t = await install();
  const chats = async () => (await t.get("/api/chats")).items;
  t.api.next({ error: { status: 401 } });
  expect(await t.cli(["send", "hi"])).toMatchObject(failedOnKey);
  const accounts = (await t.cli(["accounts"])).stdout;
  expect([accounts.includes("blocked (authentication)"), accounts.includes("dummy-key")]).toEqual([true, false]);
  expect((await t.cli(["accounts", "unblock", "default"])).stdout).toContain("ready");

  const [{ id }] = await chats();
  for (const args of [
    ["send"],
    ["send", "-m", "no/such", "hi"],
    ["send", "-c", id, "--permissions", "allow", "-m", "no/such", "hi"],
    ["send", "-c", "nope", "hi"],
    ["send", "--nope"],
    ["chats", "nope"],
  ]) {
    expect(await t.cli(args)).toMatchObject(refused);
  }
  expect(await chats()).toMatchObject([{ permissions: null }]);
  expect([await codeOfStop(t), (await chats()).length]).toEqual([3, 2]);
});

test("with no server, send prints the same and has the same exit codes", async () => {
  const t = await install({ server: "none", config: { defaultModel: other } });
  expect(how((await sendTwice(t)).second)).toBe("done reattach/session_shutdown");
  t.api.next({ error: { status: 401 } });
  expect(await t.cli(["send", "hi"])).toMatchObject(failedOnKey);
  expect(await t.cli(["send", "-m", "no/such", "hi"])).toMatchObject(refused);
  // Only Claude has a process that the stop must end.
  t.configure();
  expect(await codeOfStop(t)).toBe(3);
  await t.start("inside");
  expect((await t.get("/api/chats")).items).toHaveLength(3);
});

test("with no terminal, a request for approval is declined in process, and with a server waits for any client", async () => {
  const t = await install({ server: "none", config: { defaultModel: other } });
  t.api.next(bash("touch one"));
  expect((await t.cli(["send", "Touch"])).stderr).toContain("--permissions allow");

  await t.start();
  t.api.next(bash("touch two"));
  const sending = t.cli(["send", "Touch"]);
  await expect.poll(() => sending.output.stderr).toContain("approvals answer");
  const [{ id }] = await json(t, ["approvals"]);
  await t.cli(["approvals", "answer", id.slice(0, 8), "allow"]);
  expect([(await sending).code, existsSync(join(t.home, "one")), existsSync(join(t.home, "two"))]).toEqual([
    0,
    false,
    true,
  ]);
});

test("commands that run at once with no server take turns, and a killed server is not waited for", async () => {
  const t = await install({ server: "child" });
  await t.stop("SIGKILL");
  const turns = await Promise.all(["one", "two"].map((word) => json(t, ["send", "-m", other, word])));
  expect(turns.map(({ reply }) => reply)).toEqual(["You said: one", "You said: two"]);
  await t.start("inside");
  expect((await t.get("/api/projects")).items).toHaveLength(1);
});

test("THROUGHLINE_URL names the server, and a wrong token or a dead one is explained", async () => {
  const t = await install();
  await t.project({ name: "Remote" });
  const env = { THROUGHLINE_URL: t.url, THROUGHLINE_DATA: t.folder() };
  expect((await t.cli(["projects"], { env })).stdout).toContain("Remote");
  expect((await t.cli(["projects"], { env: { ...env, THROUGHLINE_TOKEN: "wrong" } })).stderr).toContain("token");
  await t.stop();
  expect(await t.cli(["projects"], { env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("cannot be reached"),
  });
});

test("projects and chats are set up, branched and tidied from the terminal", async () => {
  const t = await install();
  const project = await json(t, [
    "projects",
    "add",
    t.folder(),
    "--name",
    "Garden",
    "--model",
    other,
    "--allow",
    "Bash(ls *)",
  ]);
  expect(await json(t, ["projects", "set", "Garden", "--drive-mode", "batch"])).toEqual({
    ...project,
    driveMode: "batch",
  });
  writeFileSync(join(t.home, "notes.txt"), "Roses need sun");
  const { chatId } = await json(t, ["send", "--project", "Garden", "--attach", "notes.txt", "<one>"]);
  expect(t.lastRequest.text).toContain("Roses need sun");
  await t.say({ id: chatId }, "<two>");
  const prompts = async (id) => (await t.get(`/api/chats/${id}/messages`)).turns.map(({ prompts }) => prompts[0].text);

  const fork = await json(t, ["fork", chatId, "--after", "1"]);
  await t.cli(["retry", chatId, "<edited>"]);
  expect([await prompts(fork.id), await prompts(chatId)]).toEqual([["<one>"], ["<one>", "<edited>"]]);
  const left = (await json(t, ["branches", chatId])).find(({ current }) => !current);
  await t.cli(["rewind", chatId, "--branch", left.headEntry.slice(0, 8)]);
  expect(await prompts(chatId)).toEqual(["<one>", "<two>"]);

  await t.cli(["chats", "rename", chatId, "Roses"]);
  await t.cli(["chats", "archive", chatId]);
  await t.cli(["chats", "delete", fork.id]);
  expect(await json(t, ["chats", "--archived"])).toMatchObject([{ title: "Roses" }]);
  expect(await json(t, ["chats", "restore", fork.id])).toMatchObject({ trashedAt: null });
  expect(await json(t, ["chats", "set", fork.id, "--continuity", "off"])).toMatchObject({ continuity: false });
});
