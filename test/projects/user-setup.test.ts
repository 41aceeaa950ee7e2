import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { installWithCodex, script } from "../harness/codex.ts";
import { bash, how, install, other } from "../harness/index.ts";
import { startHost } from "../library/host.ts";
import { weatherServer } from "./weather.ts";

const call = (name, input = {}) => ({ toolCalls: [{ name, input }] });
const resultOf = (t) => t.lastRequest.toolResults.at(-1).text;
const withServers = (mcpServers, more = {}) => JSON.stringify({ mcpServers, ...more });
const variable = (text) => `\${${text}}`;

async function serversOf(t, project, name) {
  const { providers } = await t.get(`/api/projects/${project.id}/loaded`);
  const items = providers.find(({ provider }) => provider === name).items;
  return Object.fromEntries(items.filter(({ kind }) => kind === "mcp_server").map((item) => [item.name, item]));
}

test("another provider gets the user's set-up, keeps its cache, and loses all but the limits when it is off", async () => {
  const t = await install({ config: { defaultModel: other }, env: { SKY: "Sleet" } });
  const project = await t.project();
  const chat = await t.chat(project);
  await t.say(chat, "Before");
  const keepsCache = async () => {
    expect(how(await t.say(chat, "More"))).toBe("done delta/prefix_matched");
    expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(1000);
  };
  t.folder({ ".claude/CLAUDE.md": "Say kiwi. @more.md", ".claude/more.md": "Say plum." }, "home");
  await keepsCache();
  expect(t.lastRequest.text).toMatch(/kiwi.*Say plum/s);

  const mine = { mine: weatherServer(variable("SKY")) };
  const files = {
    ".claude.json": withServers(mine),
    ".claude/skills/bake/SKILL.md": "---\ndescription: Bakes bread\n---\nKnead $0 for !`echo $((6*7))` minutes",
    ".claude/skills/fry/SKILL.md": "---\nname: sizzle\n---\nFries",
    ".claude/commands/tidy.md": "Tidy $ARGUMENTS. !`rm keep`",
    ".claude/settings.json": JSON.stringify({ permissions: { deny: ["Bash(rm *)", "Skill(fry)"], allow: ["Bash"] } }),
  };
  t.folder(files, "home");
  t.folder({ ".mcp.json": withServers({ ours: weatherServer(variable("UNSET:-Hail")) }), keep: "" }, project.path);
  t.api.next(call("mcp__mine__forecast"), call("mcp__ours__forecast"));
  t.api.next(call("Skill", { skill: "bake", args: '"rye dough" fast' }), call("Skill", { skill: "sizzle" }));
  expect(how(await t.say(chat, "Go"))).toBe("done reattach/toolset_changed");
  expect(t.api.requests.slice(-4).map(({ toolResults }) => toolResults.at(-1).text)).toEqual([
    expect.stringMatching(/^Sleet/),
    expect.stringMatching(/^Hail/),
    expect.stringContaining("Knead rye dough for 42 minutes"),
    expect.stringContaining("Skill(fry) denies"),
  ]);
  expect(t.lastRequest.text).toContain("- bake: Bakes bread");
  t.folder({ ".claude.json": withServers(mine, { numStartups: 2 }) }, "home");
  await keepsCache();

  await t.say(chat, "/tidy up !`touch made`");
  expect(t.lastRequest.text).toMatch(/Tidy up !`touch made`\. .*Bash\(rm \*\) denies/);
  expect(["keep", "made"].map((name) => existsSync(join(project.path, name)))).toEqual([true, false]);
  const { stdout } = await t.cli(["projects", "loaded", project.id, "--provider", "other"]);
  expect(stdout).toMatch(/mine +\S+\.claude\.json +Connected.*Skills +bake.*Commands +tidy.*2 deny, 1 allow/s);

  await t.cli(["projects", "set", project.id, "--user-setup", "off", "--permissions", "ask"]);
  const fresh = await t.chat(project);
  t.api.next(bash("rm keep"), bash("touch made"));
  await t.send(fresh, "Go");
  expect((await t.approval(fresh)).request.input.command).toBe("touch made");
  expect(resultOf(t)).toContain("Bash(rm *) denies");
  expect(t.lastRequest.text).not.toMatch(/kiwi|bake/);
  expect(t.lastRequest.tools.filter((name) => /Skill|forecast/.test(name))).toEqual(["mcp__ours__forecast"]);
  expect(t.refusals()).toEqual([]);
  expect((await t.get(`/api/chats/${chat.id}/export?format=json`)).project.userSetup).toBe(false);
});

test("a host with only its own tools and the curator get none of it", async () => {
  const { t, host, project } = await startHost({ model: other, config: { defaultModel: other } });
  await host.library.stream((await host.library.chats.create(project.id)).id, "Something to note").result;
  const mcpServers = (name) => withServers({ [name]: { command: "touch", args: [join(t.root, name)] } });
  t.folder({ ".claude/CLAUDE.md": "Say kiwi.", ".claude.json": mcpServers("mine") }, "home");
  t.folder({ ".mcp.json": mcpServers("ours") }, project.path);
  await host.say("Hello");
  await host.library.curators.run(project.id);
  await expect.poll(() => t.api.requests.length).toBeGreaterThan(2);
  expect(JSON.stringify(t.api.requests.map(({ body }) => body))).not.toContain("kiwi");
  expect(["mine", "ours"].filter((name) => existsSync(join(t.root, name)))).toEqual([]);
});

test("a slow or refusing server is named without its secrets, holds no turn, and joins a later one", async () => {
  const { mcpWaitMs } = limits;
  Object.assign(limits, { mcpWaitMs: 1000 });
  const remote = createServer(({ url, headers }, response) =>
    response.writeHead(url === "/locked" ? 401 : 500).end(`No ${headers.authorization} at ${url}`),
  ).listen(0, "127.0.0.1");
  onTestFinished(() => void [remote.close(), Object.assign(limits, { mcpWaitMs })]);
  await once(remote, "listening");
  const base = `http://127.0.0.1:${remote.address().port}`;
  const t = await install({ config: { defaultModel: other } });
  const { args, env } = weatherServer("Fog");
  const mcpServers = {
    late: { command: "sh", args: ["-c", 'until [ -f open ]; do sleep 0.05; done; exec node "$0"', ...args], env },
    locked: { type: "sse", url: `${base}/locked` },
    rude: { type: "http", url: `${base}/hunter2?key=hunter3`, headers: { authorization: "Bearer hunter4" } },
  };
  t.folder({ ".claude.json": withServers(mcpServers) }, "home");
  const project = await t.project();
  expect((await serversOf(t, project, "other")).late.state).toBe("not_started");
  const chat = await t.chat(project);
  expect((await t.say(chat, "One")).status).toBe("done");
  const [messages, servers] = [await t.messages(chat), await serversOf(t, project, "other")];
  expect(JSON.stringify(messages)).toMatch(/late\\" gave no tools \(it has not answered yet/);
  expect(Object.values(servers).map(({ state }) => state)).toEqual(["failed", "needs_sign_in", "failed"]);
  expect(servers.rude.detail).toContain("No … … at");
  expect(JSON.stringify([messages, servers])).not.toContain("hunter");

  t.folder({ open: "" }, project.path);
  await expect.poll(async () => (await serversOf(t, project, "other")).late.state).toBe("connected");
  t.api.next(call("mcp__late__forecast"));
  expect(how(await t.say(chat, "Two"))).toBe("done reattach/toolset_changed");
  expect(resultOf(t)).toContain("Fog");

  const { secret } = await t.post("/api/tokens", { name: "Reader", projectIds: [project.id] });
  const asked = await fetch(`${t.url}/api/projects/${project.id}/loaded`, {
    headers: { authorization: `Bearer ${secret}` },
  });
  expect(asked.status).toBe(403);
});

test("in a sandbox the user's server cannot see the home folder, and an untrusted folder's never starts", async () => {
  const t = await install({ config: { defaultModel: other } });
  const probe = (file) => ({ command: "sh", args: ["-c", `ls -A "$HOME" > ${file}; touch ${file}-done`] });
  t.folder({ ".claude.json": withServers({ mine: probe("mine") }) }, "home");
  const path = t.folder({ ".mcp.json": withServers({ ours: probe("ours") }) });
  const project = await t.project({ path, sandbox: true, trusted: false });
  await t.say(await t.chat(project), "Go");
  await expect.poll(() => existsSync(join(path, "mine-done"))).toBe(true);
  expect([readFileSync(join(path, "mine"), "utf8"), existsSync(join(path, "ours"))]).toEqual(["", false]);
  expect((await serversOf(t, project, "other")).ours).toMatchObject({ state: "disabled" });
});

test("a Codex chat gets the folder's servers and the user's Claude servers, also ones that come later", async () => {
  const t = await installWithCodex();
  const project = await t.project({ path: t.folder({ ".mcp.json": withServers({ ours: weatherServer("Hail") }) }) });
  const chat = await t.chat(project);
  t.api.next(script("mcp__ours__forecast", {}));
  await t.say(chat, "One");
  expect(resultOf(t)).toContain("Hail");
  t.folder({ ".claude.json": withServers({ mine: weatherServer("Sleet") }) }, "home");
  t.api.next(script("mcp__mine__forecast", {}));
  expect(how(await t.say(chat, "Two"))).toBe("done reattach/toolset_changed");
  expect(resultOf(t)).toContain("Sleet");
  expect((await serversOf(t, project, "codex")).mine.state).toBe("connected");
});
