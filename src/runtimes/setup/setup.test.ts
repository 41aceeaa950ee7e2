import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readClaudeFile } from "./claude-file.ts";
import { readInstructions } from "./instructions.ts";
import { listAiSdkSetup, listClaudeSetup } from "./listing.ts";
import { readMcpServers, serversDigest } from "./mcp-servers.ts";
import { readSkills } from "./skills.ts";

/** A home folder whose project is `app`. `$HOME` in a file stands for that home. */
function homeWith(files, more = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "setup-")));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const write = (name, content) => {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    const text = content.constructor === Object ? JSON.stringify(content) : content;
    writeFileSync(join(home, name), typeof text === "string" ? text.replaceAll("$HOME", home) : text);
  };
  for (const [name, content] of Object.entries({ "app/.git/HEAD": "", ...files })) write(name, content);
  const [folder, claudeFolder] = [join(home, "app"), join(home, ".claude")];
  const userSetup = { claudeFolder, claudeFile: join(home, ".claude.json"), codexFolder: join(home, ".codex") };
  const ruleSources = { home, projectFolder: folder, configFolders: [{ path: claudeFolder, grants: true }] };
  return { home, write, scope: { folder, userSetup, ruleSources, denyRules: [], ...more } };
}

const servers = (command, ...names) => Object.fromEntries(names.map((name) => [name, { command, args: [name] }]));
const untrusted = { isHarmless: false, env: {} };
const plugins = {
  ".claude/plugins/installed_plugins.json": {
    version: 2,
    plugins: {
      "kit@shop": [{ scope: "user", installPath: "$HOME/kit" }],
      "off@shop": [{ scope: "user", installPath: "$HOME/kit" }],
      "far@shop": [{ scope: "project", projectPath: "/elsewhere", installPath: "$HOME/kit" }],
    },
  },
  ".claude/settings.json": { enabledPlugins: { "kit@shop": true, "off@shop": false, "far@shop": true } },
};

test("servers follow Claude Code's precedence and its disabled lists, and an untrusted folder's do not run", () => {
  const local = { mcpServers: servers("local", "a", "b"), disabledMcpServers: ["e"], disabledMcpjsonServers: ["f"] };
  const { scope } = homeWith(
    {
      ...plugins,
      "kit/.mcp.json": { ...servers("plugin", "p"), ...servers("user", "d") },
      ".claude.json": {
        mcpServers: servers("user", "a", "b", "c", "d", "e", "g", "h"),
        projects: { "$HOME/app": local, "/elsewhere": { mcpServers: servers("local", "z") } },
      },
      "app/.mcp.json": { mcpServers: servers("folder", "a", "b", "c", "f", "g") },
      "app/.claude/settings.local.json": { disabledMcpjsonServers: ["g"], deniedMcpServers: [{ serverName: "h" }] },
    },
    { mcpServers: servers("project", "a") },
  );
  const found = (more) =>
    readMcpServers({ ...scope, ...more })
      .map(({ name, raw, refusal }) => `${name}=${refusal ? "off" : raw.command}`)
      .join(" ");
  expect(found()).toBe("a=project b=local c=folder d=user e=off f=off g=user h=off plugin:kit:p=plugin");
  expect(found({ untrusted })).toBe("a=project b=user c=user d=user e=off f=off g=user h=user plugin:kit:p=plugin");
  expect(found({ userSetup: undefined })).toBe("a=project b=folder c=folder f=folder g=off");
  expect(found({ withoutSetup: true })).toBe("");
});

test("a large .claude.json is parsed only when its servers change, and a half-written one changes nothing", () => {
  const { scope, write } = homeWith({});
  const text = (starts, command) =>
    JSON.stringify({ starts, history: "x".repeat(100_000), mcpServers: servers(command, '}"]') }, null, 2);
  const read = (content) => {
    write(".claude.json", content);
    return [readClaudeFile(scope.userSetup.claudeFile).value, serversDigest(scope)];
  };
  const [first, digest] = read(text(1, "one"));
  for (const unrelated of [text(22, "one"), text(333, "one").slice(0, 80_000)]) {
    const [parsed, again] = read(unrelated);
    expect([parsed === first, again]).toEqual([true, digest]);
  }
  expect(JSON.stringify(read(text(1, "other"))[1])).toContain("other");
});

test("instructions bring their imports, but no login, no denied file, and nothing from outside a repository", () => {
  const { scope, home } = homeWith(
    {
      ".claude/CLAUDE.md":
        "<!-- hidden -->\nSee @1.md, @~/my\\ notes.md and @.credentials.json\n`@code.md`\n```\n@code.md\n```\na@code.md",
      ...Object.fromEntries([1, 2, 3, 4, 5].map((hop) => [`.claude/${hop}.md`, `@CLAUDE.md @${hop + 1}.md`])),
      ".claude/code.md": "code",
      ".claude/.credentials.json": "{}",
      ".claude/rules/web/css.md": '---\npaths:\n  - "*.css"\n---\nNo floats',
      ".codex/AGENTS.md": "codex",
      "my notes.md": "notes",
      "secret.md": "secret",
      "app/CLAUDE.md": "@docs.md @../secret.md @link.md @.env",
      "app/docs.md": "docs",
      "app/.env": "KEY=1",
      "app/CLAUDE.local.md": "local",
    },
    { denyRules: ["Read(./.env)"] },
  );
  symlinkSync(join(home, "secret.md"), join(home, "app/link.md"));
  const found = readInstructions(scope);
  expect(found.map(({ name }) => name.replace("~/.claude/", "")).join()).toBe(
    "CLAUDE.md,1.md,2.md,3.md,4.md,~/my notes.md,rules/web/css.md,~/.codex/AGENTS.md,CLAUDE.md,docs.md,CLAUDE.local.md",
  );
  expect([found[0].text.slice(0, 3), found[6]]).toMatchObject(["See", { text: "No floats", paths: ["*.css"] }]);
});

test("skills and commands get Claude Code's names, however their front matter was typed or saved", () => {
  const loose = "---\r\ndescription: Use when: it rains\r\nargument-hint: [a] [b]\r\n---\r\nBody";
  const { scope } = homeWith({
    ...plugins,
    "kit/skills/x/SKILL.md": "---\nname: fancy\ndescription: >\n  Two\n  lines\n---\n",
    ".claude/skills/rain/SKILL.md": Buffer.from(`\ufeff${loose}`, "utf16le"),
    ".claude/commands/git/ship.md": "---\ndisable-model-invocation: true\n---\n# Ship it\nNow",
    "app/.claude/skills/rain/SKILL.md": "The folder's",
    "app/.claude/skills/lore/SKILL.md": "---\rname: myth\ruser-invocable: false\r---\rLore",
    "app/.claude/skills/gone/SKILL.md": "Gone",
    "app/.claude/settings.local.json": { skillOverrides: { gone: "off" } },
  });
  expect(readSkills(scope)).toMatchObject([
    { name: "rain", description: "Use when: it rains", argumentHint: "[a] [b]", body: "Body" },
    { name: "myth", aliases: ["lore"], isForUser: false, isForModel: true },
    { name: "git:ship", description: "Ship it", isForUser: true, isForModel: false },
    { name: "kit:fancy", aliases: ["fancy", "kit:x"], description: "Two lines" },
  ]);
  expect(readSkills({ ...scope, untrusted }).map(({ name }) => name)).toEqual(["rain", "git:ship", "kit:fancy"]);
});

test("the list names what is broken and why, and shows no hook's command", () => {
  const hooks = { PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: "notify hunter2" }] }] };
  const { scope } = homeWith({
    ".claude/settings.json": { hooks, permissions: { deny: ["Bash(rm *)"], allow: ["Read", "Edit"] } },
    ".claude/agents/a.md": "---\nname: critic\n---\nFinds fault",
    ".claude.json": { mcpServers: { far: { url: "http://127.0.0.1/hunter2" } } },
    "app/.mcp.json": '{\n"mcpServers": {',
  });
  const lines = (items) => items.map(({ kind, name, detail = "" }) => `${kind} ${name} ${detail}`.trim());
  const [rules, broken] = ["rules 1 deny, 2 allow", expect.stringMatching(/^mcp_server \.mcp\.json .*in line 2/)];
  expect(lines(listAiSdkSetup(scope))).toEqual([rules, broken, 'mcp_server far it has a "url" but no "type"']);
  expect(lines(listClaudeSetup(scope))).toEqual([
    ...["subagent critic Finds fault", "hook PreToolUse For Bash"],
    ...[rules, broken, "mcp_server far"],
  ]);
});
