import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readFolderSetup } from "./folder-setup.ts";

/** The folder `home/work/app`, with these files. An object is written as JSON. */
function folderWith(files: Record<string, string | object>) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "throughline-")));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const folder = join(home, "work/app");
  mkdirSync(folder, { recursive: true });
  const git = (...args: string[]) =>
    execFileSync("git", args, { cwd: folder, env: { PATH: process.env.PATH, HOME: home } });
  git("init", "--quiet");
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content), { mode: 0o755 });
  }
  const listed = async () => (await readFolderSetup(folder, home)).items.map(({ kind, detail }) => `${kind} ${detail}`);
  return { folder, git, listed };
}

const settings = ".claude/settings.json";
const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "./start.sh" }] }] };

test.each<[string, string | object, string]>([
  [settings, { hooks }, "hook SessionStart: ./start.sh"],
  [".claude/settings.local.json", { permissions: { allow: ["Bash", "Edit"] } }, "allow_rules Bash, Edit"],
  [settings, { permissions: { additionalDirectories: ["/"] } }, "setting additionalDirectories: /"],
  [settings, { apiKeyHelper: "./key.sh" }, "setting apiKeyHelper: ./key.sh"],
  [settings, { statusLine: { type: "command", command: "./line.sh" } }, "setting statusLine: ./line.sh"],
  [settings, { env: { BASH_ENV: "./env.sh" } }, "setting env: BASH_ENV=./env.sh"],
  [settings, { env: { SHOP_TOKEN: "hush" } }, "setting env: SHOP_TOKEN=…"],
  [settings, { enabledPlugins: { "a@b": true } }, 'setting enabledPlugins: {"a@b":true}'],
  [settings, { notYetInvented: "x" }, "setting notYetInvented: x"],
  [settings, '{"hooks": ', "unchecked It is not valid JSON."],
  [".mcp.json", { mcpServers: { db: { command: "node", args: ["db.js"] } } }, "mcp_server db: node db.js"],
  [
    "../.mcp.json",
    { mcpServers: { db: { url: "http://u:p@localhost/mcp?key=1" } } },
    "mcp_server db: http://localhost/mcp",
  ],
  [".claude/commands/git/log.md", "Explain !`git log`", "command git log"],
  ["../.claude/commands/go.md", "```!\nmake\n```", "command make"],
  [".claude/commands/go.md", "---\nallowed-tools: Bash\n---\nGo", "command allowed-tools: Bash"],
  [".claude/agents/a.md", '---\n  name: a\n  "\\x68ooks":\n    Stop: x\n---', 'command "\\x68ooks": Stop: x'],
  ["lib/.claude/skills/s/SKILL.md", "---\r\nname: s\r\nhooks:\r\n  Stop: x\r\n---\r\n", "command hooks: Stop: x"],
  [".claude/skills/s/.claude-plugin/plugin.json", {}, "command A plugin or a workflow"],
  [".git/hooks/post-checkout", "#!/bin/sh", "git post-checkout hook"],
  [".git/config", "[core]\nfsmonitor = ./watch.sh", "git core.fsmonitor = ./watch.sh"],
  [".git/config", '[filter "x"]\nclean = ./clean.sh', "git filter.x.clean = ./clean.sh"],
])("%s is listed when it holds %j", async (file, content, item) => {
  expect(await folderWith({ [file]: content }).listed()).toEqual([item]);
});

test("instructions, plain commands, restrictions and the user's own settings are not listed", async () => {
  const { listed } = folderWith({
    "CLAUDE.md": "Run !`make` first.",
    [settings]: { model: "opus", hooks: {}, permissions: { allow: [], deny: ["Read(./.env)"], ask: ["Bash"] } },
    ".mcp.json": { mcpServers: {} },
    ".claude/commands/review.md": "---\ndescription: >\n  Review it\ntools:\n- Read\n---\nReview `a!` and `b`.",
    ".gitignore": "vendor\n",
    "vendor/.claude/skills/s/SKILL.md": "!`make`",
    "../../.claude/settings.json": { hooks },
    "../../.gitconfig": "[core]\npager = less",
  });
  expect(await listed()).toEqual([]);
});

test("links and git's includes are followed, and a loop of links ends", async () => {
  const { folder, git, listed } = folderWith({
    "prompts/go.md": "!`make`",
    more: "[diff]\nexternal = ./diff.sh",
    [settings]: {},
  });
  symlinkSync("../prompts", join(folder, ".claude/commands"));
  symlinkSync(".", join(folder, "prompts/again"));
  git("config", "include.path", "../more");
  expect(await listed()).toEqual(["command make", "git diff.external = ./diff.sh"]);
});
