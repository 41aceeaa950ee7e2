import { spawn } from "node:child_process";
import { once } from "node:events";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished } from "vitest";
import { piCli } from "../../scripts/install-clients.mjs";
import { briefCli } from "./cli.ts";
import { claude } from "./installation.ts";

/** RPC has no command for a move in the tree. */
const treeCommand = `export default (pi) =>
  pi.registerCommand("goto", { handler: async (id, context) => void (await context.navigateTree(id)) });`;

/** Gives pi the built extension, and a provider of its own, `elsewhere`, on the scripted API. */
export function setUpPi(t, cli = [...briefCli.slice(0, -1), piCli]) {
  const elsewhere = { baseUrl: `${t.api.url}/v1`, api: "openai-completions", apiKey: "dummy", models: [{ id: "m" }] };
  const settings = {
    packages: [resolve(".")],
    defaultProvider: "throughline",
    defaultModel: claude,
    compaction: { keepRecentTokens: 10 },
  };
  const files = {
    "models.json": JSON.stringify({ providers: { elsewhere } }),
    "settings.json": JSON.stringify(settings),
    // Otherwise pi would load a compiler for it.
    "package.json": JSON.stringify({ type: "module" }),
    "extensions/goto.js": treeCommand,
  };
  t.folder(files, join(t.home, ".pi/agent"));
  const env = {
    PATH: t.env.PATH,
    HOME: t.home,
    PI_OFFLINE: "1",
    THROUGHLINE_DATA: t.dataFolder,
    THROUGHLINE_TOKEN: t.token,
  };
  return (cwd, ...args) => startPi(cli, args, { cwd, env });
}

/** The real pi, in its RPC mode. */
function startPi([command, ...prefix], args, options) {
  const child = spawn(command, [...prefix, "--mode", "rpc", ...args], {
    ...options,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL") && exited;
  onTestFinished(kill);
  const seen = [];
  createInterface({ input: child.stdout }).on("line", (line) => seen.push(JSON.parse(line)));
  async function next(from, matches) {
    await expect.poll(() => seen.slice(from).some(matches), { timeout: 40_000 }).toBe(true);
    return seen.slice(from).find(matches);
  }
  async function send(type, fields = {}) {
    const id = crypto.randomUUID();
    child.stdin.write(`${JSON.stringify({ id, type, ...fields })}\n`);
    const { error, data } = await next(seen.length, (event) => event.id === id);
    if (error) throw new Error(error);
    return data;
  }
  /** Gives the last reply, and the kinds and reasons that pi showed meanwhile. */
  async function say(message, more = {}) {
    const from = seen.length;
    await send("prompt", { message, ...more });
    const { messages } = await next(from, ({ type }) => type === "agent_end");
    const notices = seen.slice(from).filter(({ method }) => method === "notify");
    const shown = notices.map(({ message }) => /^Throughline: (\w+ \(\w+\))\. \w/.exec(message)?.[1] ?? message);
    return { ...messages.at(-1), shown };
  }
  return { seen, send, say, kill, choose: (provider, modelId) => send("set_model", { provider, modelId }) };
}
