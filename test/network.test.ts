import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { fetchFor } from "../src/network/fetch.ts";
import { codex, installWithCodex } from "./harness/codex.ts";
import { bash, claude, install, other } from "./harness/index.ts";
import { listening, startNetwork } from "./harness/network.ts";

const portOf = (url) => Number(new URL(url).port);
const remedyOf = (request) => request.catch(({ cause }) => cause.remedy);

test("a request follows the proxy and trusts the authority, and each refusal names its remedy", async () => {
  const globalDispatcher = () => globalThis[Symbol.for("undici.globalDispatcher.1")];
  const port = await listening(
    createServer(({ url, headers }, response) =>
      url === "/home" ? response.writeHead(302, { location: network.directUrl }).end() : response.end(headers.host),
    ),
  );
  const network = await startNetwork({ vendor: port, direct: port });
  await fetch(`http://127.0.0.1:${port}`);
  const before = globalDispatcher();
  const get = async (url, more) => (await fetchFor({ ...network.env, ...more })(url)).text();

  expect(await get("http://vendor.corp.invalid/")).toBe("vendor.corp.invalid");
  expect(await get("https://vendor.corp.invalid/home")).toMatch(/^127/);
  expect(network.asked).toEqual(["http://vendor.corp.invalid/", "vendor.corp.invalid:443"]);
  expect(globalDispatcher()).toBe(before);

  const { NODE_EXTRA_CA_CERTS: file, HTTPS_PROXY } = network.env;
  const pem = readFileSync(file, "utf8");
  const saved = {
    der: new X509Certificate(pem).raw,
    utf16: Buffer.from(`\ufeff${pem.replaceAll("\n", "\r\n")}`, "utf16le"),
  };
  for (const [form, bytes] of Object.entries(saved)) {
    writeFileSync(file + form, bytes);
    expect(await get(network.directUrl, { NODE_EXTRA_CA_CERTS: file + form })).toMatch(/^127/);
  }

  const url = "https://vendor.corp.invalid";
  expect(await remedyOf(fetchFor({})(network.directUrl))).toContain("set NODE_EXTRA_CA_CERTS");
  expect(await remedyOf(get(url, { NODE_EXTRA_CA_CERTS: `${file}.gone` }))).toContain(".gone, which is missing");
  expect(await remedyOf(get(url, { HTTPS_PROXY: HTTPS_PROXY.replace("me:", "you:") }))).toContain("user and password");
  expect(await remedyOf(get(url, { HTTPS_PROXY: "ftp://proxy.invalid" }))).toContain("Write it as http://");
  expect(await remedyOf(get("https://barred.corp.invalid"))).toContain("NO_PROXY");
});

test("MCP, notifications, OpenID, git, the CLI and a sandbox all work behind a proxy with its own authority", async () => {
  const network = await startNetwork();
  const issuer = "https://id.corp.invalid";
  const signIn = { issuer, clientId: "throughline", allowedUsers: ["sub:1"] };
  const t = await install({ env: network.env, config: { signIn, allowedHosts: ["chats.corp.invalid"] } });
  const repository = t.folder({ "hello.txt": "Hello" });
  const commit = "git -c user.name=A -c user.email=a@example.com commit -qm First";
  execFileSync("sh", ["-c", `git init -q && git add . && ${commit} && git update-server-info`], {
    cwd: repository,
    env: t.env,
  });
  const notified = [];
  const services = {
    id: () => JSON.stringify({ issuer, authorization_endpoint: `${issuer}/auth` }),
    hooks: (_, body) => String(notified.push(JSON.parse(body).kind)),
    git: (path) => existsSync(join(repository, path)) && readFileSync(join(repository, path)),
    mcp(_, body) {
      const { id, params } = JSON.parse(body || "{}");
      const server = {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "s", version: "1" },
      };
      const result = { ...server, tools: [{ name: "find", inputSchema: { type: "object" } }] };
      return JSON.stringify({ jsonrpc: "2.0", id, result });
    },
  };
  const port = await listening(
    createServer(async (request, response) => {
      const name = request.headers.host.split(".")[0];
      const answer = services[name](request.url.split("?")[0], await text(request));
      response.writeHead(answer ? 200 : 404, { "content-type": "application/json" }).end(answer || "");
    }),
  );
  Object.assign(network.ports, { id: port, hooks: port, git: port, mcp: port, chats: portOf(t.url) });

  const started = await fetch(`${t.url}/sign-in/openid`, { redirect: "manual" });
  expect(started.headers.get("location")).toContain(`${issuer}/auth?`);

  await t.post("/api/channels", { url: "https://hooks.corp.invalid/in" });
  const mcpServers = { docs: { type: "http", url: "https://mcp.corp.invalid/" } };
  const url = "https://git.corp.invalid/.git";
  const project = await t.post("/api/projects", {
    url,
    name: "Cloned",
    permissions: "allow",
    sandbox: true,
    mcpServers,
  });
  t.api.next(bash('cat hello.txt "$NODE_EXTRA_CA_CERTS"'), "Done.");
  await t.say(await t.chat(project, { model: other }), "Go");
  expect(JSON.stringify(t.lastRequest)).toContain("mcp__docs__find");
  expect(JSON.stringify(t.lastRequest)).toContain("Hello-----BEGIN CERTIFICATE-----");
  await expect.poll(() => notified).toEqual(["turn_ended"]);

  const list = (env) => t.cli(["projects"], { env: { THROUGHLINE_URL: "https://chats.corp.invalid", ...env } });
  expect((await list()).stdout).toContain("Cloned");
  expect((await list({ NODE_EXTRA_CA_CERTS: "" })).stderr).toContain("set NODE_EXTRA_CA_CERTS");
  expect(network.asked.filter((each) => !each.includes(".corp.invalid"))).toEqual([]);
});

test("each runtime reaches its vendor through the proxy, and a refused certificate fails a turn at once", async () => {
  const network = await startNetwork();
  const at = (name) => `https://${name}.corp.invalid`;
  const providers = {
    codex: { kind: "codex", baseUrl: `${at("codex")}/v1` },
    openai: { kind: "openai", baseUrl: `${at("other")}/v1` },
    other: { kind: "openai-compatible", baseUrl: `${at("other")}/v1`, models: ["scripted"] },
  };
  const t = await installWithCodex({
    env: { ...network.env, ANTHROPIC_BASE_URL: at("claude") },
    config: { providers },
  });
  for (const name of ["claude", "codex", "other"]) network.ports[name] = portOf(t.api.url);
  const say = async (model, settings) => t.say(await t.chat(await t.project(settings), { model }), "Hello");
  const done = await say(other);
  expect(done.error).toBeNull();
  for (const model of [claude, codex]) expect(await say(model)).toMatchObject({ status: done.status, error: null });
  expect(await t.library.providers.test("other")).toMatchObject({ problem: null });
  const unlisted = await t.library.refreshModels();
  // The scripted API has no list for some of them, and says so itself.
  expect(unlisted.filter(({ detail }) => !detail.startsWith("404"))).toEqual([]);

  // With no other vendor's key there is no relay, so the binary itself must find the authority in its sandbox.
  delete t.env.OPENAI_API_KEY;
  await t.restart();
  expect(await say(claude, { sandbox: true })).toMatchObject({ status: done.status, error: null });

  delete t.env.NODE_EXTRA_CA_CERTS;
  await t.restart();
  expect(JSON.stringify((await say(other)).error)).toContain("set NODE_EXTRA_CA_CERTS");
});
