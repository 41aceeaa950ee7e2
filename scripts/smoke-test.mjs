// Uses an installed Throughline as its user would, with nothing of this repository in reach.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

const notInstalled = ["tsdown", "vite", "typescript", "tsx", "react", "@openai/codex"];
/** The manual's programs import these, and work with nothing but Throughline installed. */
const forPrograms = ["ai", "@ai-sdk/openai"];

const hostProgram = `
  import { connectThroughline } from "throughline/client";
  const { conversations } = connectThroughline({ dataFolder: ".throughline/demo" });
  const messages = [{ role: "user", content: "from a host" }];
  const reply = await conversations.stream({ key: "host", model: "other/scripted", messages }).result;
  console.log(JSON.stringify(reply.message));`;

export async function smokeTest(folder, node = process.execPath) {
  const installed = (name) => join(folder, "node_modules", name);
  assert.deepEqual(notInstalled.map(installed).filter(existsSync), []);
  const manifest = JSON.parse(readFileSync(installed("throughline/package.json"), "utf8"));
  checkFiles(installed("throughline"), manifest);
  const HOME = join(folder, "home");
  mkdirSync(HOME);
  const options = { cwd: HOME, env: { HOME, PATH: `${installed(".bin")}:${dirname(node)}:/usr/bin:/bin` } };
  const run = (command, ...args) => execFileSync(command, args, { ...options, encoding: "utf8", timeout: 120_000 });

  assert.match(run("throughline", "send", "--demo", "hello"), /You said:\s+> hello/);
  const imports = Object.keys(manifest.exports).map((path) => `import "${join("throughline", path)}";`);
  run(node, "--input-type=module", "--eval", imports.join(""));

  const server = spawn("throughline", ["serve", "--demo", "--port", "0"], options);
  const exited = once(server, "exit");
  let log = "";
  server.stderr.on("data", (text) => (log += text));
  try {
    const [greeting] = await Promise.race([once(server.stdout, "data"), exited]);
    const link = /http:\S+/.exec(greeting)?.[0];
    assert.ok(link, `The server did not start: ${log}`);
    await checkWebApp(new URL(link));
    // Another provider, whose packages load only now.
    assert.match(run(node, "--input-type=module", "--eval", hostProgram), /> from a host/);
    await checkEditorAgent(options);
  } finally {
    server.kill("SIGINT");
    await exited;
  }
}

function checkFiles(root, { dependencies, pi }) {
  assert.ok(pi.extensions.length > 0, "The package names no extension for pi.");
  for (const path of [...pi.extensions, "dist/lib/LICENSES.md", "dist/web/LICENSES.md"])
    assert.ok(existsSync(join(root, path)), `The package lacks ${path}.`);

  const lib = join(root, "dist/lib");
  const textOf = (ending) => {
    const names = readdirSync(lib).filter((name) => name.endsWith(ending));
    return names.map((name) => readFileSync(join(lib, name), "utf8")).join("\n");
  };
  const [types, code] = [textOf(".d.ts"), textOf(".js")];
  const ofTypes = [...types.matchAll(/(?:^(?:import|export) .* from |import\()"(?!\.|node:)((?:@[^/]+\/)?[^/"]+)/gm)];
  const needed = new Set([...ofTypes.map(([, name]) => name), ...forPrograms]);
  const undeclared = [...needed].filter((name) => !(name in dependencies));
  assert.deepEqual(undeclared, [], "These must be dependencies.");
  const isLoaded = (name) => new RegExp(`(from |import\\(|resolve\\(|\\)\\()"${name}["/]`).test(code);
  const unused = Object.keys(dependencies).filter((name) => !needed.has(name) && !isLoaded(name));
  assert.deepEqual(unused, [], `Nothing loads ${unused.join(", ")}. A bundled library is a development dependency.`);
}

async function checkEditorAgent(options) {
  const agent = spawn("throughline", ["acp", "--demo"], { ...options, stdio: ["pipe", "pipe", 2], timeout: 120_000 });
  const exited = once(agent, "exit");
  const lines = createInterface(agent.stdout)[Symbol.asyncIterator]();
  let text = "";
  async function request(method, params) {
    agent.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: method, method, params })}\n`);
    for (;;) {
      const { value, done } = await lines.next();
      assert.ok(!done, `The editor's agent ended before it answered ${method}.`);
      const message = JSON.parse(value);
      if (message.id === method) return message.result ?? assert.fail(value);
      const update = message.params?.update;
      if (update?.sessionUpdate === "agent_message_chunk") text += update.content.text;
    }
  }
  try {
    assert.equal((await request("initialize", { protocolVersion: 1 })).protocolVersion, 1);
    const { sessionId } = await request("session/new", { cwd: options.cwd, mcpServers: [] });
    await request("session/set_config_option", { sessionId, configId: "model", value: "other/scripted" });
    const prompt = [{ type: "text", text: "from an editor" }];
    assert.equal((await request("session/prompt", { sessionId, prompt })).stopReason, "end_turn");
    assert.match(text, /> from an editor/);
  } finally {
    agent.stdin.end();
    await exited;
  }
}

async function checkWebApp({ origin, hash }) {
  const body = JSON.stringify({ code: hash.replace("#pair=", "") });
  const signIn = await fetch(`${origin}/sign-in`, { method: "POST", body, headers: { origin } });
  assert.equal(signIn.status, 204, "The printed link signs nobody in.");
  const headers = { cookie: signIn.headers.getSetCookie()[0].split(";")[0] };
  const get = async (path) => {
    const response = await fetch(origin + path, { headers });
    assert.equal(response.status, 200, `GET ${path}`);
    return response.text();
  };
  const assets = (await get("/")).match(/\/assets\/[^"]+/g) ?? [];
  assert.ok(
    assets.some((path) => path.endsWith(".js")),
    "The page names no script.",
  );
  await Promise.all(assets.map(get));
  assert.match(await get("/api/chats"), /"hello"/);
}
