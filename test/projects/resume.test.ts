import { spawn } from "node:child_process";
import { appendFileSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { installedBinaries } from "../../src/runtimes/claude/config.ts";
import { runCli } from "../harness/cli.ts";
import { bash, claude, how, install, isRunning, other, timesSent } from "../harness/index.ts";
import { filesHolding, read } from "./repositories.ts";

/** Claude Code's print mode writes the same transcript as its interactive one, and needs no terminal. */
function resume(t, chat, prompt) {
  const running = t.cli(["resume", chat.id.slice(0, 8), "--", "--allowedTools=Bash", "--print", prompt]);
  onTestFinished(() => void running.child.kill("SIGKILL"));
  return running;
}

const copies = (t) => readdirSync(join(t.dataFolder, "claude/projects")).filter((name) => name.includes("terminal"));
const prompts = async (t, chat) =>
  (await t.messages(chat)).flatMap(({ role, blocks }) => (role === "user" ? blocks[0].text : []));

test("the terminal has the chat's history, and what is said there joins the chat before a turn that waited", async () => {
  const t = await install({ api: { script: () => "Noted." } });
  const project = await t.project();
  const chat = await t.chat(project);
  await t.say(chat, "Codeword-kiwi");
  t.api.next(
    bash("echo $$ > pid; until [ -e go ]; do sleep 0.05; done; echo key=$ANTHROPIC_API_KEY."),
    "Said in the terminal.",
  );
  const terminal = resume(t, chat, "Codeword-plum");
  await t.pidIn(project);
  expect(timesSent(t.lastRequest, "Codeword-kiwi")).toBe(1);

  const waiting = await t.send(chat, "Meanwhile");
  expect((await t.request("POST", `/api/chats/${chat.id}/terminal`, { pid: process.pid })).body.detail).toBe(
    "This chat is open in a terminal.",
  );
  expect((await t.get(`/api/chats/${chat.id}`)).inTerminal).toBe(true);
  expect((await t.get(`/api/turns/${waiting.id}`)).status).toBe("queued");
  t.folder({ go: "" }, project.path);
  expect(await terminal).toMatchObject({ code: 0, stderr: expect.stringContaining("1 turn joined the chat.") });

  expect(how(await t.ended(waiting))).toBe("done reattach/session_shutdown");
  for (const text of ["Codeword-kiwi", "Codeword-plum", "key=.", "Said in the terminal."])
    expect(timesSent(t.lastRequest, text), text).toBe(1);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(5000);
  expect(await prompts(t, chat)).toEqual(["Codeword-kiwi", "Codeword-plum", "Meanwhile"]);
  const [joined] = (await t.get(`/api/chats/${chat.id}/turns`)).items;
  expect(joined).toMatchObject({
    status: "done",
    reply: "Said in the terminal.",
    prompts: [{ text: "Codeword-plum" }],
  });
  expect(joined.usage.outputTokens).toBeGreaterThan(0);
  expect([copies(t), (await t.get("/api/chats")).items.length, t.refusals()]).toEqual([[], 1, []]);
});

test("a terminal outlives a restart, and once it is killed its words join the chat, torn line and all", async () => {
  const t = await install({ api: { script: () => "Noted." } });
  const project = await t.project();
  const chat = await t.chat(project);
  await t.say(chat, "Codeword-kiwi", { model: other });
  t.api.next({ text: "Starting.", ...bash("echo $$ > pid; sleep 60") });
  const terminal = resume(t, chat, "Codeword-plum");
  const shell = await t.pidIn(project);
  const copy = join(t.dataFolder, "claude/projects", copies(t)[0]);
  await expect.poll(() => filesHolding(copy, "sleep 60")).toHaveLength(1);
  await t.restart();
  expect([isRunning(shell), (await t.get(`/api/chats/${chat.id}`)).inTerminal]).toEqual([true, true]);

  appendFileSync(join(copy, filesHolding(copy, "sleep 60")[0]), '{"type":"assistant","mess');
  terminal.child.kill("SIGKILL");
  expect((await t.say(chat, "Go on")).status).toBe("done");
  for (const text of ["Codeword-kiwi", "Codeword-plum", "Starting."])
    expect(timesSent(t.lastRequest, text), text).toBe(1);
  await t.say(chat, "And you?", { model: other });
  expect(timesSent(t.lastRequest, "Codeword-plum")).toBe(1);
  expect([isRunning(shell), t.refusals()]).toEqual([false, []]);
});

test("with no server, a chat that has no turn yet can begin in the terminal", async () => {
  const t = await install();
  const chat = await t.chat(await t.project({ instructions: "Answer in Welsh." }));
  await t.stop();
  expect((await resume(t, chat, "Codeword-plum")).stdout).toContain("You said: Codeword-plum");
  expect(t.lastRequest.system).toContain("Answer in Welsh.");

  await t.start();
  expect((await t.say(chat, "Go on")).status).toBe("done");
  expect(timesSent(t.lastRequest, "You said: Codeword-plum")).toBe(1);
  expect((await t.get(`/api/chats/${chat.id}`)).title).toBe("Codeword-plum");
});

test("a chat that was rewound meanwhile keeps the terminal's words as a branch, and erasing it removes the copy", async () => {
  const t = await install();
  const project = await t.project();
  const chat = await t.chat(project, { model: other });
  await t.say(chat, "First");
  t.api.next(bash("echo $$ > pid; until [ -e go ]; do sleep 0.05; done"), "Done.");
  const terminal = resume(t, chat, "Codeword-plum");
  await t.pidIn(project);
  await t.post(`/api/chats/${chat.id}/rewind`, { afterEntry: null });
  t.folder({ go: "" }, project.path);
  await terminal;
  expect(await prompts(t, chat)).toEqual([]);
  const [branch, ...others] = (await t.get(`/api/chats/${chat.id}/branches`)).items;
  expect([branch.lastPrompt, others]).toEqual(["Codeword-plum", []]);

  await t.post(`/api/chats/${chat.id}/rewind`, { afterEntry: branch.headEntry });
  const holder = spawn("sleep", ["60"]);
  onTestFinished(() => void holder.kill());
  const { location } = await t.post(`/api/chats/${chat.id}/terminal`, { pid: holder.pid });
  await t.delete(`/api/projects/${project.id}`);
  expect([existsSync(location), filesHolding(t.dataFolder, "Codeword-plum")]).toEqual([false, []]);
});

test("turns that were rewound in the terminal become a branch, that no model is sent, and a spent budget bars the terminal", async () => {
  const t = await install({ api: { script: () => "Noted." } });
  const chat = await t.chat();
  await t.say(chat, "Codeword-kiwi");
  await t.say(chat, "Codeword-fig");
  const { folder, location, args, env } = await t.post(`/api/chats/${chat.id}/terminal`, { pid: process.pid });
  const inTerminal = (...more) =>
    runCli([installedBinaries()[0], ...args], ["--print", ...more], { cwd: folder, env: { ...t.env, ...env } });
  await inTerminal("Codeword-plum");
  const records = read(location, filesHolding(location, "Codeword-plum")[0]).trim().split("\n").map(JSON.parse);
  // This flag writes what a prompt after /rewind does: a record whose parent is an earlier one.
  await inTerminal(`--resume-session-at=${records.find(({ type }) => type === "assistant").uuid}`, "Codeword-pear");
  await t.delete(`/api/chats/${chat.id}/terminal`);

  expect(await prompts(t, chat)).toEqual(["Codeword-kiwi", "Codeword-pear"]);
  const { items } = await t.get(`/api/chats/${chat.id}/branches`);
  expect(items.map(({ lastPrompt }) => lastPrompt)).toEqual(["Codeword-pear", "Codeword-plum"]);
  for (const model of [claude, other]) {
    await t.say(chat, "Go on", { model });
    expect(["kiwi", "fig", "plum", "pear"].map((word) => timesSent(t.lastRequest, `Codeword-${word}`))).toEqual([
      1, 0, 0, 1,
    ]);
  }
  expect(t.refusals()).toEqual([]);

  await t.patch(`/api/budget?projectId=${chat.projectId}`, { totalUsd: 0.001 });
  const { body } = await t.request("POST", `/api/chats/${chat.id}/terminal`, { pid: process.pid });
  expect(body.detail).toMatch(/total budget .* was reached/);
});

test("a terminal runs on a key that was saved in Settings, which its commands find nowhere in the copy", async () => {
  const t = await install({ env: { ANTHROPIC_API_KEY: undefined } });
  const apiKey = "sk-dummy-saved-in-settings";
  await t.patch("/api/accounts/default", { apiKey });
  t.api.next(bash(`grep -rl 'saved-in-setting[s]' ${t.dataFolder}/claude/projects; echo searched`), "Done.");
  expect(await resume(t, await t.chat(), "Look")).toMatchObject({ code: 0 });
  expect(t.lastRequest).toMatchObject({ apiKey, toolResults: [{ text: expect.stringMatching(/^searched/) }] });
});
