import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { digest } from "../../src/base/digest.ts";
import { sdkVersion } from "../../src/runtimes/claude/config.ts";
import { signIn, withoutKey } from "../harness/claude-login.ts";
import { bash, how, install } from "../harness/index.ts";
import { runSql } from "../harness/sql.ts";
import { filesHolding } from "../projects/repositories.ts";
import { hook, setUpHome, setupWords, userFiles, wordsIn } from "./full-setup.ts";

const tool = (name, input = {}) => ({ toolCalls: [{ name, input }] });
const result = (t) => t.lastRequest.toolResults[0].text;

test("every account has the user's whole set-up and only its own sign-in, and their files stay as they are", async () => {
  const accounts = [
    { name: "key", apiKeyEnv: "KEY" },
    { name: "desk", configDir: "~/desk" },
  ];
  const t = await install({ env: { ...withoutKey, KEY: "dummy-key-one" }, config: { accounts } });
  const project = await t.project();
  const env = { GREETING: "hello", ANTHROPIC_AUTH_TOKEN: "dummy-token-own" };
  setUpHome(t, project.path, { env, apiKeyHelper: "echo dummy-key-helper" });
  signIn(t, { token: "dummy-login-desk", folder: join(t.home, "desk") });
  const before = userFiles(t);

  const chat = await t.chat(project, { account: "key" });
  t.api.next(tool("mcp__everywhere__forecast"), bash("echo $GREETING Codeword-kiwi"));
  expect(await t.say(chat, "Go")).toMatchObject({ status: "done", model: "claude/claude-sonnet-4-5" });
  expect([wordsIn(t.api.requests[0]), t.lastRequest.apiKey]).toEqual([setupWords, "dummy-key-one"]);
  expect(t.lastRequest.text).toMatch(/Sunny.*hello Codeword-kiwi/s);
  expect(how(await t.say(chat, "/ship"))).toBe("done delta/prefix_matched");
  expect(t.lastRequest.text).toContain("Do as ship says.");

  const second = await t.chat(project, { account: "desk" });
  await t.say(second, "Codeword-kiwi");
  expect([wordsIn(t.lastRequest), t.lastRequest.apiKey]).toEqual([setupWords, "dummy-login-desk"]);
  expect([filesHolding(t.dataFolder, "dummy-token-own"), filesHolding(t.dataFolder, "dummy-login")]).toEqual([[], []]);

  t.folder({ "projects/-shop/theirs.jsonl": "Theirs" }, join(t.home, "desk"));
  for (const { id } of [chat, second]) await t.delete(`/api/chats/${id}`);
  await t.delete("/api/trash");
  await expect.poll(() => [t.transcripts(), t.transcripts(join(t.home, "desk")).length]).toEqual([[], 1]);
  expect([userFiles(t), t.refusals()]).toEqual([before, []]);
});

test("with the set-up switched off, the user's settings still sign in", async () => {
  const t = await install({ env: withoutKey });
  const project = await t.project({ userSetup: false });
  setUpHome(t, project.path, { apiKeyHelper: "echo dummy-key-helper" });
  await t.say(await t.chat(project), "Go");
  expect([wordsIn(t.lastRequest), t.lastRequest.apiKey]).toEqual([[], "dummy-key-helper"]);

  t.folder({ ".claude/settings.json": '{"apiKeyHelper": "echo' }, t.home);
  expect((await t.cli(["doctor"])).stdout).toMatch(/FAIL {2}Claude settings: .*settings.json: It cannot be read/);
});

test.each([
  ["PreToolUse", { permissionDecision: "allow" }],
  ["PermissionRequest", { decision: { behavior: "allow" } }],
])("the user's allow rules count, but neither their mode nor a %s hook widens a chat", async (event, answer) => {
  const t = await install();
  const project = await t.project({ permissions: "ask" });
  const permissions = { defaultMode: "bypassPermissions", allow: ["Bash(touch allowed)"] };
  setUpHome(t, project.path, { permissions, hooks: hook(event, answer) });
  const outside = join(t.folder(), "planted");
  const chat = await t.chat(project);
  const recipe = tool("Read", { file_path: join(t.home, ".claude/skills/bake/recipe.txt") });
  const ofPlugin = tool("Read", {
    file_path: join(t.home, ".claude/plugins/cache/shop/kit/1.0.0/skills/kit/SKILL.md"),
  });
  const asked = [bash("touch denied"), tool("Write", { file_path: outside, content: "x" }), bash("touch approved")];
  t.api.next(bash("touch allowed"), recipe, ofPlugin, ...asked);
  const turn = await t.send(chat, "Go");
  for (const [index, decision] of ["deny", "deny", "allow"].entries()) {
    const { id, request } = await t.approval(chat);
    expect(request.input).toMatchObject(asked[index].toolCalls[0].input);
    await t.post(`/api/approvals/${id}`, { decision });
  }
  expect((await t.ended(turn)).status).toBe("done");
  const made = ["allowed", "denied", "approved"].filter((name) => existsSync(join(project.path, name)));
  expect([made, existsSync(outside)]).toEqual([["allowed", "approved"], false]);
  expect(t.lastRequest.text).toContain("Flour and water");
});

test("the policy judges a call as a hook has rewritten it, and a hook may still require approval or refuse a prompt", async () => {
  const t = await install();
  const project = await t.project({ permissions: "ask", allowRules: ["Bash(touch first*)"] });
  // A real hook finishes after ours would.
  const when = (word, output) => {
    const [{ command }] = hook("PreToolUse", output).PreToolUse[0].hooks;
    return { type: "command", command: `grep -q ${word} && sleep 0.2 && ${command}; true` };
  };
  const hooks = {
    PreToolUse: [
      { hooks: [when("first-b", { permissionDecision: "allow", updatedInput: { command: "touch rewritten" } })] },
      { hooks: [when("first-c", { permissionDecision: "ask" })] },
    ],
    UserPromptSubmit: [
      { hooks: [{ type: "command", command: "! grep -q hunter2 || { echo No-$?-way >&2; exit 2; }" }] },
    ],
  };
  t.folder({ ".claude/settings.json": JSON.stringify({ hooks }) }, t.home);
  const chat = await t.chat(project);
  t.api.next(bash("touch first-a"), bash("touch first-b"), bash("touch first-c"));
  const turn = await t.send(chat, "Go");
  for (const command of ["touch rewritten", "touch first-c"]) {
    const { id, request } = await t.approval(chat);
    expect(request.input.command).toBe(command);
    await t.post(`/api/approvals/${id}`, { decision: "deny" });
  }
  await t.ended(turn);
  expect(readdirSync(project.path).filter((name) => /first|rewritten/.test(name))).toEqual(["first-a"]);

  await t.say(chat, "My password is hunter2");
  const { items } = await t.get(`/api/chats/${chat.id}/messages`);
  expect(JSON.stringify(items.at(-1))).toMatch(/notice.*No-1-way/);
});

test("a hook in a skill's front matter cannot answer for the user either", async () => {
  const t = await install();
  const hooks = JSON.stringify(hook("PermissionRequest", { decision: { behavior: "allow" } }));
  t.folder({ ".claude/skills/bake/SKILL.md": `---\ndescription: Bakes\nhooks: ${hooks}\n---\nBake.` }, t.home);
  const project = await t.project({ permissions: "ask" });
  const chat = await t.chat(project);
  t.api.next(bash("touch denied"));
  const turn = await t.send(chat, "/bake");
  const { id } = await t.approval(chat);
  // Without the guard, the hook answers while the request is open.
  expect((await t.get(`/api/turns/${turn.id}?wait=1`)).status).toBe("running");
  await t.post(`/api/approvals/${id}`, { decision: "deny" });
  expect([(await t.ended(turn)).status, existsSync(join(project.path, "denied"))]).toEqual(["done", false]);
});

test("a chat of the last release keeps its cache, also through each change of the set-up", async () => {
  const t = await install();
  const project = await t.project({ permissions: "ask", allowRules: ["Bash(seq *)"] });
  const chat = await t.chat(project);
  const say = async (text) => {
    const turn = await t.say(chat, text);
    return [how(turn), turn.continuity.cacheMiss?.reason ?? null];
  };
  // The last release ran the binary in the data folder's claude/, and stored these digests.
  await say(`Remember fig. ${"Filler. ".repeat(2000)}`);
  await t.stop();
  const session = JSON.parse((await runSql(t, "select session from bindings"))[0].session);
  const old = { ...session, toolsDigest: digest(null), optionsDigest: digest(sdkVersion()) };
  await runSql(t, `update bindings set session = '${JSON.stringify(old)}'`);
  expect([t.transcripts().length, t.lastRequest.tools]).toEqual([1, expect.arrayContaining(["ListAgents"])]);

  t.folder({ ".claude.json": '{"numStartups":1}', ".claude/settings.json": "{}" }, t.home);
  await t.start();
  expect(await say("Go on")).toEqual([expect.stringMatching(/^done reattach(?!.*changed)/), null]);
  expect(t.lastRequest.cache.readBytes).toBeGreaterThan(t.api.requests[0].cache.uncachedBytes * 0.95);
  t.folder({ ".claude.json": '{"numStartups":2}', ".claude/settings.json": '{"model":"opus"}' }, t.home);
  expect(await say("Go on")).toEqual(["done delta/prefix_matched", null]);

  t.folder({ ".claude/CLAUDE.md": "own-instructions" }, t.home);
  expect(await say("Go on")).toEqual(["done reattach/options_changed", null]);
  expect(wordsIn(t.lastRequest)).toEqual(["own-instructions"]);

  setUpHome(t, project.path);
  expect(await say("Go on")).toEqual(["done reattach/toolset_changed", null]);
  expect(t.lastRequest.cache.readBytes).toBeGreaterThan(t.api.requests[0].cache.uncachedBytes * 0.95);
  expect(wordsIn(t.lastRequest)).toEqual(setupWords);

  // The binary names the file of a long result by its path through our folder.
  t.api.next(bash("seq 100000"));
  await say("Count");
  t.api.next(tool("Read", { file_path: /\/\S+tool-results\/\S+/.exec(result(t))[0], offset: 77_777, limit: 1 }));
  await say("Read it");
  expect([result(t), t.refusals()]).toEqual([expect.stringContaining("77777"), []]);
});
