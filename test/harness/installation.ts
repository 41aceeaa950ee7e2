import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { serve } from "../../src/server/serve.ts";
import { webFolder } from "../../src/server/web-files.ts";
import { createDatabase, databaseName } from "../../src/store/sqlite/database.ts";
import { startScriptedApi } from "../../src/testing/index.ts";
import { briefCli, builtCli, runCli } from "./cli.ts";
import { httpClient } from "./http.ts";
import { dropDatabase, newDatabase } from "./postgres.ts";

/** A model on which the strict API refuses nothing that the binary sends, so that any refusal is our fault. */
export const claude = "claude/claude-sonnet-4-5";
export const other = "other/scripted";

/**
 * A Throughline of its own: a temporary home, a scrubbed environment, a dummy key and the scripted API.
 *
 * - `config`: merged into config.json; a function gets the scripted API's URL
 * - `env`: merged into the environment; undefined removes a variable
 * - `api`: options for the scripted API
 * - `server`: "inside" this process (default), a "child" process that can be killed, or "none"
 * - `port`: where the server listens; by default, any free one
 * - `database`: "sqlite", or "postgres" for a new database in the shared PostgreSQL; by default, TEST_DATABASE
 * - `cli`: the command that runs the CLI; by default, the built one
 */
export async function startInstallation(options = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "throughline-")));
  const [home, dataFolder] = [join(root, "home"), join(root, "data")];
  for (const folder of [home, dataFolder]) mkdirSync(folder);
  const api = await startScriptedApi(options.api);
  const token = "test-token-0123456789";
  const wantsPostgres = (options.database ?? process.env.TEST_DATABASE) === "postgres";
  const databaseUrl = wantsPostgres && !options.env?.THROUGHLINE_DATABASE_URL ? await newDatabase() : undefined;
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: home,
    THROUGHLINE_DATA: dataFolder,
    THROUGHLINE_TOKEN: token,
    ANTHROPIC_API_KEY: "dummy-key-default",
    ANTHROPIC_BASE_URL: api.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    ...(databaseUrl && { THROUGHLINE_DATABASE_URL: databaseUrl }),
    ...options.env,
  };
  // The benchmarks use this harness too, and must run commands as a user does.
  const cli = options.cli ?? (process.env.VITEST ? briefCli : builtCli);
  let server = null;
  let port = options.port ?? 0;

  const it = {
    api,
    env,
    root,
    home,
    dataFolder,
    token,
    url: "",
    /** What the server logged. */
    logs: [],
    ...httpClient(() => it.url, token),
    /** The library behind an "inside" server, and the process of a "child". */
    get library() {
      return server.throughline;
    },
    get pid() {
      return server.pid;
    },

    configure(config) {
      const providers = { other: { kind: "openai-compatible", baseUrl: `${api.url}/v1`, models: ["scripted"] } };
      const retry = { maxRetries: 2, firstPauseSeconds: 0.001 };
      const given = typeof config === "function" ? config(api.url) : config;
      // The scripted API still serves this model, as a gateway may.
      const models = { ...given?.models, [claude]: { retired: false, ...given?.models?.[claude] } };
      writeFileSync(
        join(dataFolder, "config.json"),
        JSON.stringify({ defaultModel: claude, providers, drainSeconds: 0, retry, ...given, models }),
      );
    },

    /** Starts the server, on the same port as before. */
    async start(where = options.server) {
      const note = (fields, msg) => it.logs.push({ ...fields, msg });
      server =
        where === "child"
          ? await startChild(cli, env, port, it.logs)
          : await serve({ env, port, log: { info: note, error: note }, webFolder });
      it.url = server.url;
      port = Number(new URL(server.url).port);
    },
    /** With "SIGKILL", a child gets no chance to clean up. */
    async stop(signal = "SIGTERM") {
      await server?.close(signal);
      server = null;
    },
    async restart(signal) {
      await it.stop(signal);
      await it.start();
    },
    async close() {
      await it.stop();
      await api.close();
      if (databaseUrl) await dropDatabase(databaseUrl);
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },

    /** Writes files into a new folder, or into the one that is named. */
    folder(files = {}, name = undefined) {
      const path = name ? resolve(root, name) : mkdtempSync(join(root, "project-"));
      mkdirSync(path, { recursive: true });
      for (const [file, content] of Object.entries(files)) {
        mkdirSync(dirname(join(path, file)), { recursive: true });
        writeFileSync(join(path, file), content);
      }
      return path;
    },
    project: (settings = {}) =>
      it.post("/api/projects", { permissions: "allow", ...settings, path: settings.path ?? it.folder() }),
    async chat(project = undefined, settings = {}) {
      return it.post(`/api/projects/${(project ?? (await it.project())).id}/chats`, settings);
    },
    send: (chat, text, more = {}) => it.post(`/api/chats/${chat.id}/turns`, { text, ...more }),
    ended: (turn) => it.get(`/api/turns/${turn.id}?wait=50`),
    /** Sends, and gives the turn once it has ended. */
    say: async (chat, text, more) => it.ended(await it.send(chat, text, more)),
    messages: async (chat) => (await it.get(`/api/chats/${chat.id}/messages?limit=200`)).items,

    /** Waits for the chat's next request for approval. */
    approval: (chat) => until(async () => (await it.get(`/api/approvals?chatId=${chat.id}`)).items[0]),
    /** Waits for a command to write a process id into a file of the project. */
    pidIn({ path }, file = "pid") {
      return until(() => existsSync(join(path, file)) && Number(readFileSync(join(path, file), "utf8")));
    },

    /** The last request that the model got. */
    get lastRequest() {
      return api.requests.at(-1);
    },
    refusals: () => api.requests.flatMap(({ refusal }) => refusal ?? []),
    /** The main transcripts of the Claude binary under a config folder. */
    transcripts(configFolder = join(dataFolder, "claude")) {
      const names = readdirSync(configFolder, { recursive: true });
      return names
        .filter((name) => /^projects\/[^/]+\/[^/]+\.jsonl$/.test(name))
        .map((name) => join(configFolder, name));
    },
    cli: (args, more = {}) => runCli(cli, args, { cwd: home, ...more, env: { ...env, ...more.env } }),
  };

  it.configure(options.config);
  const isInside = (options.server ?? "inside") === "inside";
  if (isInside && !env.THROUGHLINE_DATABASE_URL) await placeEmptyDatabase(dataFolder);
  if (options.server !== "none") await it.start();
  return it;
}

let emptyDatabase = null;

/** The migrations cost more than the rest of a start, so a process runs them once and copies the result. */
export async function placeEmptyDatabase(dataFolder) {
  const file = join(dataFolder, databaseName);
  if (emptyDatabase) return writeFileSync(file, emptyDatabase.bytes, { mode: emptyDatabase.mode });
  await createDatabase(file);
  emptyDatabase = { bytes: readFileSync(file), mode: statSync(file).mode };
}

async function startChild([command, ...args], env, port, logs) {
  const child = spawn(command, [...args, "serve", "--port", String(port)], { env, cwd: env.HOME });
  const exited = once(child, "exit");
  child.stderr.setEncoding("utf8").on("data", (text) => logs.push(text));
  const [greeting] = await Promise.race([once(child.stdout, "data"), exited]);
  const url = String(greeting).match(/http:\/\/[^/]+/)?.[0];
  if (!url) throw new Error(`The server did not start: ${logs.join("")}`);
  return { url, pid: child.pid, close: (signal) => child.kill(signal) && exited };
}

async function until(read) {
  for (let tries = 0; tries < 600; tries++) {
    const value = await read();
    if (value) return value;
    await delay(50);
  }
  throw new Error(`Gave up waiting for ${read}`);
}
