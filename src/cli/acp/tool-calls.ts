import { resolve } from "node:path";
import type { ToolCall, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import { pathInside } from "../../base/paths.ts";
import { asOurCall } from "../../wording/other-tools.ts";
import { type Call, type CallKind, commandOf, kindOfCall, patchOf, pathsOf } from "../../wording/tool-calls.ts";
import { brief, describeCall } from "../wording.ts";

const kinds: Record<CallKind, ToolKind> = {
  read: "read",
  search: "search",
  command: "execute",
  edit: "edit",
  web: "fetch",
  agent: "think",
  other: "other",
};

const kindsByName = new Map<string, ToolKind>([
  ["Delete", "delete"],
  ["Move", "move"],
  ["ExitPlanMode", "switch_mode"],
]);

/** Says how an editor is to show a call of any runtime. */
export function describeToolCall(call: Call["call"], folder: string): Omit<ToolCall, "toolCallId"> {
  const kind = kindsByName.get(call.name) ?? kinds[kindOfCall(call)];
  const { offset } = Object(call.input);
  const line = kind === "read" && Number.isSafeInteger(offset) && offset > 0 ? offset : undefined;
  const paths = kind === "other" ? [] : pathsOf(call).map((path) => resolve(folder, path));
  return {
    title: titleOf(
      call,
      kind,
      paths.map((path) => pathInside(path, folder) || path),
    ),
    name: call.name,
    kind,
    locations: paths.map((path) => ({ path, line })),
    content: kind === "edit" ? diffsOf(call, folder) : [],
    rawInput: call.input,
  };
}

function titleOf(call: Call["call"], kind: ToolKind, paths: string[]): string {
  // A command is not shortened, since the user may have to judge it by its title.
  if (kind === "execute") return commandOf(call) || describeCall(call);
  if (kind === "search" || paths.length === 0) return describeCall(call);
  return brief(`${patchOf(call) ? "Edit" : asOurCall(call).name} ${paths.join(", ")}`);
}

function diffsOf(call: Call["call"], folder: string): ToolCallContent[] {
  const diff = (path: unknown, oldText: unknown, newText: unknown): ToolCallContent[] =>
    typeof path === "string" && typeof newText === "string"
      ? [{ type: "diff", path: resolve(folder, path), oldText: typeof oldText === "string" ? oldText : null, newText }]
      : [];
  const sections = patchOf(call).split(/^\*\*\* (?=(?:Add|Update|Delete) File: )/m);
  if (sections.length > 1) {
    return sections.flatMap((section) => {
      const [, action, path] = /^(Add|Update) File: (.+)/.exec(section) ?? [];
      const side = (sign: string): string =>
        section
          .split("\n")
          .flatMap((line) => (line.startsWith(sign) || line.startsWith(" ") ? line.slice(1) : []))
          .join("\n");
      return diff(path, action === "Add" ? null : side("-"), side("+"));
    });
  }
  const input = Object(asOurCall(call).input);
  const edits: unknown[] = Array.isArray(input.edits) ? input.edits : [input];
  return edits
    .map(Object)
    .flatMap((edit) => diff(pathsOf(call)[0], edit.old_string, edit.new_string ?? edit.content ?? edit.new_source));
}

export function textContent(text: string): ToolCallContent {
  return { type: "content", content: { type: "text", text } };
}
