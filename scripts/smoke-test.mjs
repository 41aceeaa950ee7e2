// Uses an installed Throughline as its user would, with nothing of this repository in reach.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const notInstalled = ["tsdown", "vite", "typescript", "tsx", "react", "@openai/codex"];

export async function smokeTest(folder, node = process.execPath) {
  const installed = (name) => join(folder, "node_modules", name);
  assert.deepEqual(notInstalled.map(installed).filter(existsSync), []);
  const HOME = join(folder, "home");
  mkdirSync(HOME);
  const options = { cwd: HOME, env: { HOME, PATH: `${installed(".bin")}:${dirname(node)}:/usr/bin:/bin` } };
  const run = (command, ...args) => execFileSync(command, args, { ...options, encoding: "utf8", timeout: 120_000 });

  assert.match(run("throughline", "send", "--demo", "hello"), /You said:\s+> hello/);
  const { exports } = JSON.parse(readFileSync(installed("throughline/package.json"), "utf8"));
  const imports = Object.keys(exports).map((path) => `import "${join("throughline", path)}";`);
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
    assert.match(run("throughline", "send", "--demo", "--model", "other/scripted", "again"), /> again/);
  } finally {
    server.kill("SIGINT");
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
