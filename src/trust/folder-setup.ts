import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { limits } from "../chat/limits.ts";
import type { SetupItem } from "../chat/trust.ts";
import { parseSettings } from "../text/claude-files.ts";
import { decodeText } from "../text/decoding.ts";
import { type Finding, findInMarkdown, findInMcpFile, findInSettings } from "./agent-setup.ts";
import { type GitSetup, readGitSetup, readIgnoredPaths } from "./git-setup.ts";

/** Lists all that a folder's own files would make an agent or git run or allow. Reading them runs nothing. */
export async function readFolderSetup(folder: string, home: string): Promise<GitSetup> {
  const [git, ignored] = await Promise.all([readGitSetup(folder, home), readIgnoredPaths(folder, home)]);
  const search = new Search(ignored);
  // Claude Code also takes MCP servers, commands and skills from the folders above. The home's `.claude` is the user's.
  for (let above = folder; ; above = dirname(above)) {
    await search.checkFile(join(above, ".mcp.json"), (text) => findInMcpFile(parseJson(text)));
    if (above !== home || above === folder) await search.checkAgentFolder(join(above, ".claude"));
    if (above === dirname(above)) break;
  }
  await search.checkBelow(folder);
  const items = [...search.items, ...git.items].map(({ kind, file, detail }) => ({
    kind,
    file: oneLine(relative(folder, file)) || ".",
    detail: oneLine(detail),
  }));
  return { items, env: git.env };
}

class Search {
  readonly items: SetupItem[] = [];
  private readonly listed = new Set<string>();

  constructor(private readonly ignored: ReadonlySet<string>) {}

  async checkAgentFolder(path: string): Promise<void> {
    if (!(await stat(path).catch(() => null))) return;
    for (const name of ["settings.json", "settings.local.json"])
      await this.checkFile(join(path, name), (text) => findInSettings(parseJson(text)));
    await this.checkFile(join(path, "scheduled_tasks.json"), (text) => findInSettings(parseJson(text)));
    for (const name of ["commands", "skills", "agents", "workflows"]) await this.checkCommands(join(path, name), name);
  }

  /** A subfolder's skills are loaded once the agent works there, unless git ignores that subfolder. */
  async checkBelow(root: string): Promise<void> {
    const folders = [root];
    for (const [index, folder] of folders.entries()) {
      if (index === limits.trustCheckedFolders) return this.noteTooLarge(root);
      for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
        const path = join(folder, entry.name);
        if (entry.name === ".claude" && folder !== root) await this.checkCommands(join(path, "skills"), "skills");
        else if (entry.isDirectory() && entry.name !== ".git" && !this.ignored.has(path)) folders.push(path);
      }
    }
  }

  async checkFile(file: string, find: (text: string) => Finding[]): Promise<void> {
    const stats = await stat(file).catch(() => null);
    if (!stats || stats.isDirectory()) return;
    try {
      // Opening a pipe could wait for ever.
      if (!stats.isFile() || stats.size > limits.settingsFileBytes) throw new Error("It is too large, or no file.");
      for (const finding of find(decodeText(await readFile(file)))) this.items.push({ ...finding, file });
    } catch (error) {
      this.items.push({ kind: "unchecked", file, detail: messageOf(error) });
    }
  }

  /** The search follows links, as Claude Code does. */
  private async checkCommands(path: string, kind: string): Promise<void> {
    const stats = await stat(path).catch(() => null);
    if (!stats) return;
    const name = basename(path);
    if (name === ".claude-plugin" || (kind === "workflows" && !stats.isDirectory()))
      return void this.items.push({ kind: "command", file: path, detail: "A plugin or a workflow" });
    if (!stats.isDirectory())
      return (kind === "skills" ? /^skill\.md$/i : /\.md$/i).test(name)
        ? this.checkFile(path, findInMarkdown)
        : undefined;
    const key = `${kind} ${await realpath(path)}`;
    if (this.listed.has(key) || this.listed.size > limits.trustCheckedFolders) return;
    if (this.listed.add(key).size > limits.trustCheckedFolders) return this.noteTooLarge(path);
    for (const inner of await readdir(path).catch(() => [])) await this.checkCommands(join(path, inner), kind);
  }

  private noteTooLarge(file: string): void {
    this.items.push({ kind: "unchecked", file, detail: "It has too many folders to look for skills in all of them." });
  }
}

function parseJson(text: string): unknown {
  const { content, error } = parseSettings(text);
  if (error) throw new Error("It is not valid JSON.");
  return content;
}
