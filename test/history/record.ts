// Runs the real Claude and Codex binaries to write each shape of transcript, and keeps the files in the folder recorded.
// Run it with `npx tsx test/history/record.ts` after either is upgraded.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { forkSession, query, renameSession } from "@anthropic-ai/claude-agent-sdk";
import { codexFolder } from "../../scripts/install-codex.mjs";
import { argumentsOfProcess, settingsOfProcess } from "../../src/runtimes/codex/settings.ts";
import { startScriptedApi } from "../../src/testing/index.ts";
import { recorded, save } from "./transcripts.ts";

const home = realpathSync(mkdtempSync(join(tmpdir(), "home-")));
const cwd = join(home, "shop");
for (const folder of [cwd, join(home, ".codex")]) mkdirSync(folder);
const api = await startScriptedApi();
const PATH = `${codexFolder}:${dirname(process.execPath)}:/usr/bin:/bin`;
// The SDK's own functions read the environment of this process.
for (const name of Object.keys(process.env)) delete process.env[name];
Object.assign(process.env, api.env, { PATH, HOME: home, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" });

async function untilAsked(count) {
  while (api.requests.length <= count) await delay(20);
  await delay(500);
}

async function recordClaude() {
  async function say(text, more = {}, isInterrupted = false) {
    const ended = new AbortController();
    async function* prompt() {
      yield { type: "user", message: { role: "user", content: text }, parent_tool_use_id: null };
      await once(ended.signal, "abort");
    }
    const options = { cwd, model: "claude-sonnet-4-5", allowedTools: ["Bash", "Agent"], title: "Shop", ...more };
    const run = query({ prompt: prompt(), options });
    if (isInterrupted) untilAsked(api.requests.length).then(() => run.interrupt());
    const said = {};
    try {
      for await (const message of run) {
        if (message.type === "assistant") said.last = message.uuid;
        if (message.type === "result") ended.abort();
        said.id = message.session_id;
      }
    } catch (error) {
      if (!isInterrupted) throw error;
    }
    return said;
  }
  const bash = (command) => ({ name: "Bash", input: { command } });
  api.next({ thinking: "Both at once.", toolCalls: [bash("sleep 0.3; echo slow"), bash("echo quick")] }, "Ran both.");
  const { id: resume, last } = await say("parallel");
  await say("mistake", { resume });
  const task = { description: "Dig", prompt: "dig", subagent_type: "general-purpose", run_in_background: false };
  api.next({ toolCalls: [{ name: "Agent", input: task }] }, { toolCalls: [bash("echo deep")] }, "Dug.", "It dug.");
  await say("delegate", { resume, resumeSessionAt: last });
  const fork = await say("forked", { resume, forkSession: true, title: "Fork" });
  const second = await forkSession(fork.id, { title: "Fork of a fork" });
  await say("forked again", { resume: second.sessionId, title: undefined });
  api.next({ toolCalls: [bash("sleep 20")] });
  await say("interrupted", { resume }, true);
  api.next("<summary>Work so far.</summary>");
  await say("/compact", { resume });
  await say("afterwards", { resume });
  await renameSession(resume, "Renamed");
}

/** The scripted API has no field for a tool's namespace. */
function spawnAgent(input) {
  const call = { call_id: "call_spawn", namespace: "collaboration", name: "spawn_agent" };
  const events = [
    { type: "response.output_item.done", item: { type: "function_call", ...call, arguments: JSON.stringify(input) } },
    { type: "response.completed", response: { id: "resp_spawn" } },
  ];
  return { raw: { body: events.map((event) => `data: ${JSON.stringify(event)}\n\n`) } };
}

async function recordCodex() {
  const credential = { kind: "key", baseUrl: `${api.url}/v1` };
  const settings = { ...settingsOfProcess(credential), "agents.enabled": true, "features.multi_agent": true };
  const flags = Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${JSON.stringify(value)}`]);
  const child = spawn("codex", [...argumentsOfProcess(credential), ...flags], {
    cwd,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const lines = createInterface(child.stdout);
  const next = (matches) =>
    new Promise((resolve) => {
      const look = (line) => matches(JSON.parse(line)) && lines.off("line", look) && resolve(JSON.parse(line));
      lines.on("line", look);
    });
  let lastId = 0;
  async function ask(method, params) {
    const id = ++lastId;
    child.stdin.write(`${JSON.stringify({ id, method, params })}\n`);
    const { result, error } = await next((answer) => answer.id === id && !answer.method);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }
  const endOf = (threadId) => next(({ method, params }) => method === "turn/completed" && params.threadId === threadId);
  async function say(threadId, text, isInterrupted = false) {
    const [ended, count] = [endOf(threadId), api.requests.length];
    const { turn } = await ask("turn/start", { threadId, input: [{ type: "text", text }] });
    if (isInterrupted) await untilAsked(count).then(() => ask("turn/interrupt", { threadId, turnId: turn.id }));
    await ended;
    return turn.id;
  }
  const options = { cwd, model: "gpt-5.5", approvalPolicy: "never", sandbox: "danger-full-access" };
  const fork = async (threadId) => (await ask("thread/fork", { threadId, ...options })).thread.id;
  const command = (cmd) => ({ name: "exec_command", input: { cmd } });
  try {
    await ask("initialize", {
      clientInfo: { name: "recorder", version: "1" },
      capabilities: { experimentalApi: true },
    });
    const threadId = (await ask("thread/start", options)).thread.id;
    api.next(
      { thinking: "Both at once.", toolCalls: [command("sleep 0.3; echo slow"), command("echo quick")] },
      "Ran both.",
    );
    await say(threadId, "parallel");
    const forkId = await fork(threadId);
    await say(forkId, "forked");
    await say(await fork(forkId), "forked again");
    await ask("thread/archive", { threadId: forkId });
    await ask("thread/revert", { threadId, beforeTurnId: await say(threadId, "mistake") });
    api.next({ toolCalls: [command("sleep 20")] });
    await say(threadId, "interrupted", true);
    api.next("Work so far.");
    await Promise.all([endOf(threadId), ask("thread/compact/start", { threadId })]);
    await say(threadId, "afterwards");
    await ask("thread/revert", { threadId, beforeTurnId: await say(threadId, "second mistake") });
    await say(threadId, "last");
    await say(await fork(threadId), "late fork");
    for (const name of ["Named", "Renamed"]) await ask("thread/name/set", { threadId, name });

    const parentId = (await ask("thread/start", { ...options, model: "gpt-6.2-sol" })).thread.id;
    await say(parentId, "before");
    api.next(spawnAgent({ task_name: "digger", message: "dig" }));
    const childEnded = next(({ method, params }) => method === "turn/completed" && params.threadId !== parentId);
    await Promise.all([say(parentId, "delegate"), childEnded]);
  } finally {
    child.stdin.end();
    await once(child, "exit");
  }
}

/** The programs' own instructions are not ours to keep. Cutting them leaves `end_byte_offset` wrong, as CRLF would. */
function shorten(line) {
  const local = line.replaceAll(home, "/home/me").replaceAll(home.replaceAll("/", "-"), "-home-me");
  return JSON.stringify(JSON.parse(local), (key, value) => {
    if (/^(osVersion|base_instructions|internal_chat_message_metadata_passthrough|rate_limits)$/.test(key))
      return undefined;
    if (key === "attachment") return { type: value.type };
    if (Array.isArray(value) && /^(tools|systemPrompt|added\w+)$/.test(key)) return [];
    return typeof value === "string" && value.length > 240 ? `${value.slice(0, 24)}…` : value;
  });
}

function keepFiles() {
  rmSync(recorded, { recursive: true, force: true });
  const wanted = /^\.(claude\/projects\/|codex\/(sessions|archived_sessions|session_index)).*\.(jsonl|meta\.json)$/;
  for (const name of readdirSync(home, { recursive: true }).filter((each) => wanted.test(each))) {
    const lines = readFileSync(join(home, name), "utf8").trim().split("\n");
    const path = name.slice(1).replace(home.replaceAll("/", "-"), "-home-me");
    save(recorded, path, lines.map((line) => `${shorten(line)}\n`).join(""));
  }
}

try {
  await recordClaude();
  await recordCodex();
  keepFiles();
} finally {
  await api.close();
  rmSync(home, { recursive: true });
}
