import { shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import { singleQuoted } from "../../wording/command-hints.ts";
import { commandAccess } from "../permissions/command-access.ts";
import type { Access } from "../permissions/policy.ts";
import { parseScript } from "../permissions/shell.ts";
import { locate } from "../tools/resolved-path.ts";
import type { ToolContext } from "../tools/tool.ts";
import type { CommandItem, FileChange, PatchItem } from "./protocol.ts";

/**
 * An action is one thing that Codex wants to do. It has Claude Code's name, so that one rule and one view serve both.
 */
export interface Action {
  name: string;
  input: object;
  access: Access;
}

export async function actionOfCommand(line: string, cwd: string, context: ToolContext): Promise<Action> {
  const script = scriptOf(line);
  const command = cwd === context.folder ? script : `cd ${singleQuoted(cwd)} && ${script}`;
  return { name: "Bash", input: { command }, access: await commandAccess(command, context) };
}

/** Gives the script that a command line hands to the system's shell. A line that names any other shell stays whole. */
export function scriptOf(line: string): string {
  const [command, ...others] = parseScript(line, "").commands;
  const [shell, flag, script, ...more] = command?.words ?? [];
  const isShell = /^(\/usr)?\/bin\/(ba|z)?sh$/.test(shell?.text ?? "") && flag?.text === "-c";
  return isShell && script?.kind === "literal" && more.length + others.length === 0 ? script.text : line;
}

export function actionsOfPatch(changes: readonly FileChange[], folder: string): Promise<Action[]> {
  const edit = async (name: string, file_path: string, more = {}): Promise<Action> => ({
    name,
    input: { file_path, ...more },
    access: { kind: "edit", target: await locate(folder, file_path) },
  });
  const actions = changes.flatMap(({ path, kind, diff }) => {
    if (kind.type === "add") return [edit("Write", path, { content: diff })];
    if (kind.type === "delete") return [edit("Delete", path)];
    const update = edit("Edit", path, { old_string: sideOf(diff, "-"), new_string: sideOf(diff, "+") });
    return kind.move_path ? [update, edit("Move", kind.move_path, { from: path })] : [update];
  });
  return Promise.all(actions);
}

function sideOf(hunks: string, sign: "-" | "+"): string {
  const lines = hunks.split("\n").filter((line) => line.startsWith(sign) || line.startsWith(" "));
  return lines.map((line) => line.slice(1)).join("\n");
}

export interface Result {
  text: string;
  isError: boolean;
}

/** Describes an item's result in the words that the other runtimes use. */
export function resultOf(item: CommandItem | PatchItem, wasStopped = false): Result {
  const isError = item.status !== "completed";
  if (item.type === "fileChange") return { text: isError ? "The change could not be made." : "Done.", isError };
  const output = shorten(item.aggregatedOutput ?? "", limits.toolOutputChars);
  if (isError && wasStopped) return { text: `The user stopped the command.\n${output}`.trimEnd(), isError };
  return { text: item.exitCode ? `Exit code ${item.exitCode}\n${output}` : output, isError };
}
