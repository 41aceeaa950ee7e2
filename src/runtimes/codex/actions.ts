import { limits } from "../../chat/limits.ts";
import { shorten } from "../../chat/text.ts";
import { locate } from "../tools/place.ts";
import type { Access } from "../tools/tool.ts";
import { onlyReads } from "./only-reads.ts";
import type { CommandItem, FileChange, PatchItem } from "./protocol.ts";
import { scriptOf } from "./shell-words.ts";

/** One thing that Codex wants to do, under Claude Code's name for it, so that one rule and one view serve both. */
export interface Action {
  name: string;
  input: object;
  access: Access;
}

export async function actionOfCommand(line: string, cwd: string, folder: string): Promise<Action> {
  const script = scriptOf(line);
  const command = cwd === folder ? script : `cd '${cwd.replaceAll("'", "'\\''")}' && ${script}`;
  const access: Access = (await onlyReads(script, cwd, folder))
    ? { kind: "read", place: await locate(folder, ".") }
    : { kind: "command", command };
  return { name: "Bash", input: { command }, access };
}

export function actionsOfPatch(changes: readonly FileChange[], folder: string): Promise<Action[]> {
  const edit = async (name: string, file_path: string, more = {}): Promise<Action> => ({
    name,
    input: { file_path, ...more },
    access: { kind: "edit", place: await locate(folder, file_path) },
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

/** How it went, worded as the other runtimes word it. */
export function resultOf(item: CommandItem | PatchItem): { text: string; isError: boolean } {
  const isError = item.status !== "completed";
  if (item.type === "fileChange") return { text: isError ? "The change could not be made." : "Done.", isError };
  const output = shorten(item.aggregatedOutput ?? "", limits.toolOutputChars);
  return { text: item.exitCode ? `Exit code ${item.exitCode}\n${output}` : output, isError };
}
