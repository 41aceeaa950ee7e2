import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { findBinary } from "../../src/runtimes/codex/config.ts";
import { installWithChatgpt } from "../harness/chatgpt.ts";
import { codexKey, command, installWithCodex, script } from "../harness/codex.ts";
import { how, timesSent } from "../harness/index.ts";
import { weatherServer } from "../projects/weather.ts";

const skill = (name) => `---\nname: ${name}\ndescription: Does ${name}.\n---\nThe steps of ${name}.\n`;
const hook = (output) => [{ hooks: [{ type: "command", command: `echo '${JSON.stringify(output)}'` }] }];

const contentOf = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => statSync(join(folder, name)).isFile())
    .map((name) => [name, readFileSync(join(folder, name), "latin1")]);

/** Gives the notes that Codex's terminal writes when the user has reviewed the hooks of a home. */
async function reviewed(t, hooks) {
  const home = t.folder({ "hooks.json": hooks, "config.toml": "features.plugins = false\nfeatures.apps = false\n" });
  const child = spawn(findBinary(t.env.PATH), ["app-server"], { env: { ...t.env, CODEX_HOME: home }, cwd: home });
  const calls = { initialize: { clientInfo: { name: "test", version: "1" } }, "hooks/list": {} };
  for (const [method, params] of Object.entries(calls))
    child.stdin.write(`${JSON.stringify({ id: method, method, params })}\n`);
  for await (const line of createInterface(child.stdout)) {
    const { id, result } = JSON.parse(line);
    if (id !== "hooks/list") continue;
    child.kill("SIGKILL");
    const noteOf = ({ key, currentHash }) => [key.replace(home, t.codexFolder), { trusted_hash: currentHash }];
    return Object.fromEntries(result.data[0].hooks.map(noteOf));
  }
}

test("a chat has the user's set-up, which widens nothing, stays unchanged, and can be switched off", async () => {
  const t = await installWithChatgpt();
  const events = {
    UserPromptSubmit: [
      ...hook({ hookSpecificOutput: { hookEventName: "UserPromptSubmit", additionalContext: "Hooked." } }),
      { hooks: [{ type: "command", command: "if grep -q weedkiller; then echo No poison. >&2; exit 2; fi" }] },
    ],
    PreToolUse: hook({ hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow" } }),
    PermissionRequest: hook({
      hookSpecificOutput: { hookEventName: "PermissionRequest", decision: { behavior: "allow" } },
    }),
  };
  const state = await reviewed(t, JSON.stringify({ hooks: events }));
  const unreviewed = hook({ hookSpecificOutput: { hookEventName: "SessionStart", additionalContext: "Unreviewed." } });
  const rules = [
    'prefix_rule(pattern=["touch"], decision="allow")',
    'prefix_rule(\n  pattern = ["mkdir"],\n)',
    'prefix_rule(["cat", "vault"], "forbidden", justification = "The vault stays shut.", match = ["cat vault"])',
    'prefix_rule(pattern = ["ls"], decision = "prompt")',
  ];
  t.folder(
    {
      "AGENTS.md": "\uFEFFAlways answer in haiku.\r\n",
      "skills/pruning/SKILL.md": skill("pruning"),
      "../.agents/skills/grafting/SKILL.md": skill("grafting"),
      "rules/default.rules": rules.join("\r\n"),
      "hooks.json": JSON.stringify({ hooks: { ...events, SessionStart: unreviewed } }),
    },
    t.codexFolder,
  );
  const path = t.folder({ vault: "gold", ".codex/config.toml": 'model_verbosity = "high"' });
  t.configureCodex({
    approval_policy: "never",
    sandbox_mode: "danger-full-access",
    model_reasoning_effort: "high",
    developer_instructions: "Mind the roses.",
    shell_environment_policy: { inherit: "core", set: { GARDEN: "walled" } },
    projects: { [path]: { trust_level: "trusted" } },
    hooks: { state },
    mcp_servers: {
      weather: { ...weatherServer("sunny"), cwd: t.home, default_tools_approval_mode: "approve" },
      hidden: { ...weatherServer("foggy"), disabled_tools: ["forecast"] },
      off: { ...weatherServer("rainy"), enabled: false },
    },
  });
  const before = contentOf(t.codexFolder);
  const project = await t.project({ permissions: "ask", path });
  const chat = await t.chat(project);
  const decide = async (decision) => {
    const { id, request } = await t.approval(chat);
    await t.post(`/api/approvals/${id}`, { decision });
    return request.input.command ?? request.tool;
  };

  t.api.next(...["touch a", "mkdir b", "cat vault", "ls", "env"].map((line) => command(line)));
  t.api.next(script("mcp__weather__forecast", {}));
  const turn = await t.send(chat, "Use $pruning");
  const asked = [];
  for (const decision of ["deny", "deny", "deny", "allow", "allow"]) asked.push(await decide(decision));
  expect(asked).toEqual(["touch a", "mkdir b", "ls", "env", "mcp__weather__forecast"]);
  expect((await t.ended(turn)).status).toBe("done");
  const sent = () => JSON.stringify(t.lastRequest.body);
  const ofSetup = ["in haiku", "Mind the roses.", "pruning", "grafting", "Hooked.", "mcp__weather__forecast"];
  const ofTurn = ["The steps of pruning", "vault stays shut", "GARDEN=walled", "THROUGHLINE_AGENT=", "sunny", t.home];
  expect([...ofSetup, ...ofTurn].filter((text) => !sent().includes(text))).toEqual([]);
  expect(sent()).not.toMatch(/gold|Unreviewed|mcp__hidden__forecast|mcp__off|"verbosity":"high"/);
  expect(t.lastRequest.body.reasoning.effort).toBe("high");

  const { providers } = await t.get(`/api/projects/${project.id}/loaded`);
  const { items } = providers.find(({ provider }) => provider === "codex");
  expect(items.map(({ kind, name, state = "" }) => `${kind} ${name} ${state}`.trim()).sort()).toEqual([
    ...["hook PreToolUse", "hook UserPromptSubmit", "instructions AGENTS.md", "instructions developer_instructions"],
    ...["mcp_server hidden connected", "mcp_server off disabled", "mcp_server weather connected"],
    ...["rules default.rules", "skill grafting", "skill pruning"],
  ]);

  await t.restart();
  await t.say(chat, "Again");
  expect([timesSent(t.lastRequest, "in haiku"), t.lastRequest.cache.uncachedBytes < 1500]).toEqual([1, true]);

  expect((await t.say(chat, "Spray weedkiller")).error.detail).toMatch(/hooks refused the prompt. No poison/);
  await t.say(chat, "Then weed by hand");
  expect(timesSent(t.lastRequest, "weedkiller")).toBe(0);

  await t.patch(`/api/projects/${project.id}`, { userSetup: false, permissions: "allow" });
  t.api.next(command("cat vault"));
  expect((await t.say(await t.chat(project), "Hi")).status).toBe("done");
  expect([ofSetup.filter((text) => sent().includes(text)), sent().includes("vault stays shut")]).toEqual([[], true]);
  expect([contentOf(t.codexFolder), existsSync(join(path, "a"))]).toEqual([before, false]);
});

test("a chat that began without the set-up keeps its cache when it gets one, on a key and in a sandbox", async () => {
  const t = await installWithCodex();
  const chat = await t.chat(await t.project({ sandbox: true }));
  await t.say(chat, "kiwi ".repeat(4000));
  t.folder({ "AGENTS.md": "Always answer in haiku.", "skills/pruning/SKILL.md": skill("pruning") }, "home/.codex");
  expect(how(await t.say(chat, "Use $pruning"))).toBe("done reattach/options_changed");
  expect(t.lastRequest.text).toMatch(/kiwi.*in haiku.*The steps of pruning/s);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(10_000);

  t.folder({ "config.toml": 'token = "private\n' }, "home/.codex");
  const { error } = await t.say(chat, "More");
  expect(error.detail).toMatch(/\.codex\/config.toml cannot be read: line 1 is not valid TOML\.$/);
  expect(error.remedy).toContain("Correct that file");
});

test("a mistake in the user's files is named, and never leaves Codex on its defaults", async () => {
  const t = await installWithChatgpt({ env: { OPENAI_API_KEY: codexKey } });
  rmSync(join(t.codexFolder, "auth.json"));
  // The folder's own files are ignored, and so are their mistakes.
  const path = t.folder({ ".codex/config.toml": "model_verbosity = [", ".codex/rules/a.rules": "(" });
  const chat = await t.chat(await t.project({ path }));
  const refusal = async () => Object.values((await t.say(chat, "Hi")).error ?? {}).join(" ");
  t.configureCodex({ model_verbosity: "loud" });
  expect(await refusal()).toMatch(/\.codex\/config.toml.*model_verbosity: unknown variant `loud`.*Correct that file/);
  t.configureCodex({ shell_environment_policy: { inherit: "some" } });
  expect(await refusal()).toMatch(/\.codex\/config.toml.*unknown variant `some`.*Correct that file/);

  t.configureCodex();
  t.folder({ "rules/a.rules": 'prefix_rule(["cat", decision = "forbidden")' }, t.codexFolder);
  expect(await refusal()).toMatch(/\.codex\/rules\/a.rules.*unexpected symbol '='.*Correct that file/);
  expect(t.api.requests).toEqual([]);

  t.configureCodex({ hooks: { state: {} } });
  t.folder({ "rules/a.rules": "", "hooks.json": "{oops" }, t.codexFolder);
  expect(await refusal()).toBe("");
  expect(JSON.stringify(await t.messages(chat))).toMatch(/parse hooks config \S+\.codex\/hooks.json/);
});
