import { readFile, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { limits } from "../../chat/limits.ts";
import { shellLinesIn } from "../../text/claude-files.ts";
import { decodeText } from "../../text/decoding.ts";
import { commandAccess } from "../permissions/command-access.ts";
import { type CallingTurn, decideCall, toolContextOf } from "../permissions/gate.ts";
import { expand } from "../permissions/named-files.ts";
import { escapeGlob } from "../permissions/shell.ts";

/** An invocation is a use of a slash command or a skill. */
export interface Invocation {
  name: string;
  args: string;
  cwd: string;
}

/**
 * Rejects if the policy refuses a shell line of this command or skill. The binary runs those lines while it fills in
 * the prompt, with no tool call and no heed to plan mode.
 */
export async function checkShellLines(turn: CallingTurn, use: Invocation, configFolder: string): Promise<void> {
  const name = use.name.replace(/^\//, "");
  for (const path of await filesOf(name, turn.start.bound.folder, configFolder)) {
    const stats = await stat(path).catch(() => null);
    if (!stats?.isFile() || stats.size > limits.settingsFileBytes) continue;
    for (const command of commandsIn(decodeText(await readFile(path)), use.args)) {
      const access = await commandAccess(command, toolContextOf(turn), use.cwd);
      const decision = decideCall(turn, { type: "tool_call", id: "", name: "Bash", input: { command } }, access);
      if (decision.kind === "refuse") throw new Error(`/${name} would run \`${command}\`. ${decision.cause}`);
    }
  }
}

/** Finds each file that could define the command. The part of a name before a colon is a subfolder or a plugin. */
async function filesOf(name: string, folder: string, configFolder: string): Promise<string[]> {
  const parts = name.split(":").map(escapeGlob);
  const inside = (root: string, path: string[]): string[] => [
    `${root}/commands/${path.join("/")}.md`,
    `${root}/skills/${path.join("/")}/SKILL.md`,
  ];
  const roots = [configFolder, ...withParents(folder).map((each) => join(each, ".claude"))].map(escapeGlob);
  const plugin = `${escapeGlob(configFolder)}/plugins/cache/*/${parts[0]}/*`;
  const patterns = [...roots.flatMap((root) => inside(root, parts)), ...inside(plugin, parts.slice(1))];
  return (await Promise.all(patterns.map(expand))).flat();
}

function withParents(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...withParents(dirname(folder))];
}

function commandsIn(text: string, args: string): string[] {
  const words = args.split(/\s+/);
  const filled = text.replace(/\$ARGUMENTS\[(\d+)\]|\$(\d+)|\$ARGUMENTS/g, (_, index, short) =>
    (index ?? short) === undefined ? args : (words[Number(index ?? short)] ?? ""),
  );
  return shellLinesIn(filled).map((line) => line.trim());
}
