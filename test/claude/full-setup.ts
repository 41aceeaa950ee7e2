import { readdirSync, readFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";

const weather = {
  command: process.execPath,
  args: [join(import.meta.dirname, "../projects/weather-server.fixture.mjs")],
};
const described = (name, word) => `---\nname: ${name}\ndescription: ${word}\n---\nDo as ${name} says.`;

export function hook(event, output) {
  const command = `echo '${JSON.stringify({ hookSpecificOutput: { hookEventName: event, ...output } })}'`;
  return { [event]: [{ hooks: [{ type: "command", command }] }] };
}

/** Each of these reaches the model only through one part of the set-up. */
export const setupWords = [
  ...["own-instructions", "own-import", "own-rule", "own-skill", "own-command", "own-subagent"],
  ...["own-plugin", "own-hook", "mcp__everywhere__forecast", "mcp__here__forecast"],
];

export function wordsIn(request) {
  return setupWords.filter((word) => JSON.stringify(request.body).includes(word));
}

/** Fills the home folder as a user of Claude Code would have, with one MCP server only for the project at `path`. */
export function setUpHome(t, path, settings = {}) {
  const plugins = join(t.home, ".claude/plugins");
  const [market, installPath] = [join(plugins, "marketplaces/shop"), join(plugins, "cache/shop/kit/1.0.0")];
  const plugin = {
    ".claude-plugin/plugin.json": { name: "kit" },
    "skills/kit/SKILL.md": described("kit", "own-plugin"),
  };
  const write = (files, folder) => {
    const texts = Object.entries(files).map(([name, it]) => [name, typeof it === "string" ? it : JSON.stringify(it)]);
    t.folder(Object.fromEntries(texts), folder);
  };
  write(plugin, installPath);
  write(plugin, join(market, "kit"));
  const listing = { name: "shop", owner: { name: "shop" }, plugins: [{ name: "kit", source: "./kit" }] };
  write({ ".claude-plugin/marketplace.json": listing }, market);
  const source = { source: "github", repo: "example/shop" };
  write(
    {
      ".claude.json": {
        mcpServers: { everywhere: { ...weather, env: { FORECAST: "Sunny" } } },
        projects: { [path]: { mcpServers: { here: weather } } },
      },
      ".claude/CLAUDE.md": "own-instructions @more.md",
      ".claude/more.md": "own-import",
      ".claude/rules/style.md": "own-rule",
      ".claude/skills/bake/SKILL.md": described("bake", "own-skill"),
      ".claude/skills/bake/recipe.txt": "Flour and water",
      ".claude/commands/ship.md": described("ship", "own-command"),
      ".claude/agents/critic.md": described("critic", "own-subagent"),
      ".claude/plugins/installed_plugins.json": {
        version: 2,
        plugins: { "kit@shop": [{ scope: "user", installPath, version: "1.0.0" }] },
      },
      // The binary's clean-up would delete this version.
      ".claude/plugins/cache/shop/kit/0.9.0/.orphaned_at": "1000",
      ".claude/plugins/known_marketplaces.json": {
        shop: { source, installLocation: market, lastUpdated: new Date().toISOString() },
      },
      ".claude/settings.json": {
        // The binary replaces a retired model in the settings of its config folder.
        model: "claude-opus-4-1-20250805",
        enabledPlugins: { "kit@shop": true },
        ...settings,
        hooks: { ...hook("UserPromptSubmit", { additionalContext: "own-hook" }), ...settings.hooks },
      },
    },
    t.home,
  );
  utimesSync(join(plugins, "cache/shop/kit/0.9.0/.orphaned_at"), 1, 1);
}

/** Gives the text of each of the user's files for Claude Code. */
export function userFiles(t) {
  const names = readdirSync(t.home, { recursive: true }).filter((name) => name.startsWith(".claude"));
  const files = names.map((name) => join(t.home, name)).filter((path) => statSync(path).isFile());
  return Object.fromEntries(files.map((path) => [path, readFileSync(path, "utf8")]));
}
