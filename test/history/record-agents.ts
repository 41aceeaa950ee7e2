// Runs the real Gemini CLI, opencode and pi to write each shape of chat, and keeps their files in recorded-agents.
//   npm install --ignore-scripts --prefix FOLDER @google/gemini-cli opencode-ai @mariozechner/pi-coding-agent
//   npx tsx test/history/record-agents.ts FOLDER [gemini] [opencode] [pi]
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { DatabaseSync } from "@photostructure/sqlite";
import { startScriptedApi } from "../../src/testing/index.ts";
import { agents } from "./agents.ts";
import { image, save } from "./transcripts.ts";

const [prefix, ...wanted] = process.argv.slice(2);
const modules = resolve(prefix, "node_modules");
const home = realpathSync(mkdtempSync(join(tmpdir(), "home-")));
const cwd = join(home, "shop");
const api = await startScriptedApi();
const png = (await image(2, 2)).source.data;
for (const name of Object.keys(process.env)) delete process.env[name];
Object.assign(process.env, { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: home });

const call = (name, input) => ({ name, input });
const calls = (...toolCalls) => ({ toolCalls });
const failing = "echo oops; exit 3";

async function untilAsked(count) {
  while (api.requests.length <= count) await delay(20);
  await delay(1500);
}

/** The programs' own instructions are not ours to keep, so long texts are cut. */
function shorten(json) {
  const local = json.replaceAll(home, "/home/me").replaceAll(home.slice(1), "home/me");
  const cut = (_, value) => (typeof value === "string" && value.length > 400 ? `${value.slice(0, 24)}…` : value);
  return JSON.stringify(JSON.parse(local), cut);
}

function keepLines(folder, program) {
  for (const name of readdirSync(folder, { recursive: true }).filter((each) => each.endsWith(".jsonl"))) {
    const lines = readFileSync(join(folder, name), "utf8").trim().split("\n");
    save(join(agents, program), name, lines.map((line) => `${shorten(line)}\n`).join(""));
  }
}

async function gemini() {
  const env = {
    ...process.env,
    ...{ GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: api.url },
    ...{ GEMINI_CLI_TRUST_WORKSPACE: "true", GEMINI_CLI_NO_RELAUNCH: "true", TERM: "xterm" },
  };
  const settings = {
    security: { auth: { selectedType: "gemini-api-key" } },
    privacy: { usageStatisticsEnabled: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    tools: { useRipgrep: false },
  };
  save(home, ".gemini/settings.json", JSON.stringify(settings));
  const command = [join(modules, "@google/gemini-cli/bundle/gemini.js"), "--yolo", "-m", "gemini-3.8-flash"];
  // It also asks for summaries, titles and the choice of a model, and streams none of those.
  const queue = [];
  api.use(({ format, stream, system, prompt }) => {
    if (format !== "gemini") return undefined;
    if (stream) return queue.shift();
    if (system.includes("state_snapshot")) return "<state_snapshot>Work so far.</state_snapshot>";
    return /summar/i.test(prompt) ? "Shop work" : '{"complexity_reasoning":"Easy.","complexity_score":1}';
  });
  // Only its terminal interface can rewind and compress.
  const pty = await import("@lydell/node-pty");
  const terminal = pty.spawn(process.execPath, command, { cwd, env, cols: 120, rows: 40 });
  let screen = "";
  terminal.onData((text) => {
    screen += text;
  });
  async function until(text) {
    for (let waited = 0; !screen.includes(text); waited++) {
      if (waited > 250) throw new Error(`Gemini CLI never showed "${text}":\n${screen.slice(-4000)}`);
      await delay(100);
    }
    await delay(1500);
  }
  async function press(keys, awaited = "") {
    screen = "";
    terminal.write(keys);
    await until(awaited);
  }
  async function say(text, ...replies) {
    queue.push(...replies);
    await press(text);
    await press("\r", typeof replies.at(-1) === "string" ? replies.at(-1) : "");
  }
  try {
    save(cwd, "b.txt", "bee");
    await until("Type your message");
    const shell = (command) => call("run_shell_command", { command });
    const edit = { file_path: "a.txt", instruction: "Count on.", old_string: "one", new_string: "two" };
    await say(
      "work on dot.png",
      { thinking: "Planning.", text: "Starting.", ...calls(shell("echo hi"), shell(failing)) },
      calls(call("write_file", { file_path: "a.txt", content: "one\n" })),
      calls(call("replace", edit), call("read_file", { file_path: "dot.png" })),
      calls(call("read_file", { file_path: "none.txt" }), call("grep_search", { pattern: "two" })),
      "Worked.",
    );
    await say("mistake in @b.txt here", "Mistaken.");
    await press("/rewind");
    await press("\r", "Rewind");
    for (const keys of ["\u001b[A", "\r", "\r", "\u0015"]) await press(keys);
    const task = call("invoke_agent", { agent_name: "generalist", prompt: "dig" });
    await say(
      "delegate",
      calls(task),
      calls(shell("echo deep")),
      calls(call("complete_task", { result: { response: "Dug." } })),
      "Delegated.",
    );
    await say("interrupted", calls(shell("sleep 20")));
    await press("\u001b");
    // A summary is only taken if it is shorter than what it replaces.
    await say("long", { text: Array.from({ length: 1500 }, (_, index) => index).join(" ") });
    await say("recent", "Recently.");
    await say("/compress");
    await until("ompress");
    await say("afterwards", "Finished.");
  } finally {
    terminal.kill();
  }
  await delay(2000);
  queue.push("Resumed.");
  const resumed = promisify(execFile)(process.execPath, [...command, "--resume", "latest", "-p", "resumed"], {
    cwd,
    env,
  });
  resumed.child.stdin.end();
  await resumed;
  keepLines(join(home, ".gemini/tmp"), "gemini");
  save(agents, "gemini/shop/.project_root", "/home/me/shop");
}

async function opencode() {
  const config = {
    ...{ model: "anthropic/claude-sonnet-4-5", enabled_providers: ["anthropic"], autoupdate: false, share: "disabled" },
    provider: { anthropic: { options: { baseURL: `${api.url}/v1`, apiKey: "dummy" } } },
  };
  const off = ["MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];
  const env = {
    ...process.env,
    ...Object.fromEntries(off.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
    ...{ OPENCODE_CONFIG_CONTENT: JSON.stringify(config), npm_config_offline: "true" },
  };
  const binary = join(modules, `opencode-${process.platform}-${process.arch}/bin/opencode`);
  const server = spawn(binary, ["serve", "--port", "0"], { cwd, env, stdio: ["ignore", "pipe", "inherit"] });
  try {
    let printed = "";
    while (!/http:\S+/.test(printed)) printed += (await once(server.stdout, "data"))[0];
    async function post(path, body = {}) {
      const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
      const response = await fetch(`${/http:\S+/.exec(printed)[0]}/session${path}`, request);
      if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
      return response.json();
    }
    const say = (id, text, ...more) => post(`/${id}/message`, { parts: [{ type: "text", text }, ...more] });
    const bash = (command) => call("bash", { command, description: "Run it" });
    const { id } = await post("", { title: "Shop work" });
    const filePath = join(cwd, "a.txt");
    api.next(
      { thinking: "Both at once.", text: "Starting.", ...calls(bash("echo hi"), bash(failing)) },
      calls(call("write", { filePath, content: "one\n" })),
      calls(call("edit", { filePath, oldString: "one", newString: "two" }), call("read", { filePath: "dot.png" })),
      calls(call("read", { filePath: "none.txt" }), call("read", { filePath })),
      "Worked.",
    );
    await say(id, "work", { type: "file", mime: "image/png", url: `data:image/png;base64,${png}` });
    const fork = await post(`/${id}/fork`);
    api.next("Forked.", "Mistaken.");
    await say(fork.id, "forked", { type: "file", mime: "text/plain", filename: "a.txt", url: `file://${filePath}` });
    const mistake = await say(fork.id, "mistake");
    await post(`/${fork.id}/revert`, { messageID: mistake.info.parentID });
    const task = call("task", { description: "Dig", prompt: "dig", subagent_type: "general" });
    api.next(calls(task), calls(bash("echo deep")), "Dug.", "Delegated.", calls(bash("sleep 20")));
    await say(id, "delegate");
    await Promise.all([untilAsked(api.requests.length).then(() => post(`/${id}/abort`)), say(id, "interrupted")]);
    await post(`/${id}/shell`, { agent: "build", command: "echo mine" });
    api.next("Recently.", "Work so far.", "Done.");
    await say(id, "recent");
    await post(`/${id}/summarize`, { providerID: "anthropic", modelID: "claude-sonnet-4-5" });
    await say(id, "afterwards");
  } finally {
    server.kill();
    await once(server, "exit");
  }
  const database = new DatabaseSync(join(home, ".local/share/opencode/opencode.db"));
  const rows = ["session", "message", "part"].flatMap((table) =>
    database
      .prepare(`select * from ${table}`)
      .all()
      .map(({ data, ...row }) => ({ table, ...row, data: data && JSON.parse(data) })),
  );
  save(agents, "opencode/rows.jsonl", rows.map((row) => `${shorten(JSON.stringify(row))}\n`).join(""));
}

async function pi() {
  process.env.PI_OFFLINE = "1";
  const providers = { anthropic: { baseUrl: api.url, apiKey: "dummy" } };
  const settings = {
    defaultProvider: "anthropic",
    defaultModel: "claude-sonnet-4-5",
    compaction: { keepRecentTokens: 4 },
  };
  save(home, ".pi/agent/models.json", JSON.stringify({ providers }));
  save(home, ".pi/agent/settings.json", JSON.stringify(settings));
  const { createAgentSession, SessionManager } = await import(
    join(modules, "@mariozechner/pi-coding-agent/dist/index.js")
  );
  const folder = join(home, "sessions");
  const start = async (sessionManager) => (await createAgentSession({ cwd, sessionManager })).session;
  const session = await start(SessionManager.create(cwd, folder));
  const bash = (command) => call("bash", { command });
  api.next(
    { thinking: "Both at once.", text: "Starting.", ...calls(bash("echo hi"), bash(failing)) },
    calls(call("write", { path: "a.txt", content: "one\n" })),
    calls(
      call("edit", { path: "a.txt", edits: [{ oldText: "one", newText: "two" }] }),
      call("read", { path: "dot.png" }),
    ),
    calls(call("read", { path: "none.txt" })),
    "Worked.",
  );
  await session.prompt("work", { images: [{ type: "image", mimeType: "image/png", data: png }] });
  const worked = session.sessionManager.getLeafId();
  api.next("Mistaken.", "A mistake was made.", calls(bash("sleep 20")));
  await session.prompt("mistake");
  await session.navigateTree(worked, { summarize: true });
  await Promise.all([untilAsked(api.requests.length).then(() => session.abort()), session.prompt("interrupted")]);
  await session.executeBash("echo mine");
  await session.executeBash("echo private", undefined, { excludeFromContext: true });
  api.next("Recently.", "Work so far.", "Done.", "Forked.");
  await session.prompt("recent");
  await session.compact();
  await session.prompt("afterwards");
  session.setSessionName("Shop work");
  const copy = SessionManager.open(session.sessionFile, folder);
  copy.createBranchedSession(worked);
  await (await start(copy)).prompt("forked");
  keepLines(folder, "pi");
}

try {
  for (const record of [gemini, opencode, pi].filter(({ name }) => wanted.length === 0 || wanted.includes(name))) {
    for (const folder of [cwd, join(agents, record.name)]) rmSync(folder, { recursive: true, force: true });
    mkdirSync(cwd);
    writeFileSync(join(cwd, "dot.png"), png, "base64");
    await record();
  }
} finally {
  await api.close();
  rmSync(home, { recursive: true });
}
