import type { ToolCallBlock, ToolResultBlock } from "../chat/message.ts";
import { formatCount, plural } from "./amounts.ts";
import { callEndingOf } from "./call-ending.ts";
import { asOurCall } from "./other-tools.ts";

export interface Call {
  call: Pick<ToolCallBlock, "name" | "input">;
  result: Pick<ToolResultBlock, "content" | "isError"> | null;
}

/** These are the names that Claude Code, Codex and our own tools have, or had when a transcript was written. */
const toolsByKind = {
  read: ["Read", "NotebookRead", "read_file", "view_image"],
  search: ["Grep", "Glob", "LS", "grep_files", "list_dir"],
  command: ["Bash", "PowerShell", "shell", "shell_command", "exec_command", "container.exec", "exec"],
  edit: ["Edit", "MultiEdit", "Write", "NotebookEdit", "Delete", "Move", "apply_patch"],
  web: ["WebFetch", "WebSearch"],
  agent: ["Agent", "Task", "spawn_agent"],
};
export type CallKind = keyof typeof toolsByKind | "other";

const kinds = new Map(Object.entries(toolsByKind).flatMap(([kind, names]) => names.map((name) => [name, kind])));

export function kindOfCall(call: Call["call"]): CallKind {
  return patchOf(call) ? "edit" : ((kinds.get(asOurCall(call).name) as CallKind | undefined) ?? "other");
}

/** Codex logs what these tools run and change as their steps. */
export function isWrapper({ name }: Call["call"]): boolean {
  return ["exec", "wait", "exec_command", "apply_patch"].includes(name);
}

/** A wrapper gives way to its steps, and stays beside them only if it alone tells of a failure. */
export function unwrapCalls<Each extends Call>(calls: readonly Each[], stepsOf: (call: Each) => Each[]): Each[] {
  return calls.flatMap((each) => {
    const steps = isWrapper(each.call) ? unwrapCalls(stepsOf(each), stepsOf) : [];
    return steps.length === 0 || (troubleOf(each) && !steps.some(troubleOf)) ? [...steps, each] : steps;
  });
}

/** Codex gives a command as a list of words, which often only hands a script to a shell. */
export function commandOf({ input }: Call["call"]): string {
  const { command, cmd } = Object(input);
  const words: unknown[] = [command ?? cmd ?? []].flat();
  return (words.length === 3 && /^-l?c$/.test(String(words[1])) ? words.slice(2) : words).join(" ");
}

/** Codex's older versions sent a patch through the shell. */
export function patchOf(call: Call["call"]): string {
  const { name, input } = asOurCall(call);
  const text = name === "apply_patch" ? (Object(input).input ?? input) : commandOf(call);
  const isPatch = typeof text === "string" && /^\s*(apply_patch\b[^*]*)?\*\*\* Begin Patch/.test(text);
  return isPatch ? text.slice(text.indexOf("***")) : "";
}

export function pathsOf(call: Call["call"]): string[] {
  const patched = [...patchOf(call).matchAll(/^\*\*\* (?:Add|Update|Delete) File: (.+)$/gm)];
  const { from, file_path, notebook_path, path } = Object(asOurCall(call).input);
  const named: unknown[] =
    patched.length > 0 ? patched.map((it) => it[1]) : [from ?? file_path ?? notebook_path ?? path];
  return named.filter((each) => typeof each === "string");
}

/** Text that is meant only for the model is removed. */
export function withoutMarkup(output: string): string {
  return output
    .replace(/<system-reminder>(?:(?!<system-reminder>).)*<\/system-reminder>\s*$/s, "")
    .replace(/^<tool_use_error>(.*)<\/tool_use_error>\s*$/s, "$1")
    .trimEnd();
}

/** Codex's own transcripts mark no command as failed, and give its status in one of these forms. */
const CODEX_EXITS = [
  /^(?:Command: .*?\n)?Chunk ID: \w+\nWall time: [^\n]*\nProcess exited with code (-?\d+)\n/s,
  /^Exit code: (-?\d+)\nWall time: /,
  /^\{"output":".*","metadata":\{"exit_code":(-?\d+),[^{}]*\}\}$/s,
];

export function codexExitOf(output: string): number | null {
  const code = CODEX_EXITS.map((pattern) => pattern.exec(output)?.[1]).find(Boolean);
  return code === undefined ? null : Number(code);
}

export function troubleOf({ call, result }: Call): "failed" | "declined" | "stopped" | null {
  // Codex's tools have names in lower case, unlike Claude's and ours.
  if (!result || (!result.isError && !/^[a-z]/.test(call.name))) return null;
  const text = result.content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n\n");
  if (!result.isError) return codexExitOf(text) ? "failed" : null;
  const word = callEndingOf(withoutMarkup(text))?.word;
  return word === "Declined" ? "declined" : word === "Stopped" ? "stopped" : "failed";
}

/** A file counts once however often it was touched. A command that failed was still run, but a failed edit is none. */
export function describeCalls(calls: readonly Call[]): string {
  const done = calls.filter((each) => {
    const trouble = troubleOf(each);
    return trouble === null || (trouble !== "declined" && !["read", "edit"].includes(kindOfCall(each.call)));
  });
  const of = (kind: CallKind): Call[] => done.filter(({ call }) => kindOfCall(call) === kind);
  const files = (kind: CallKind): number => new Set(of(kind).flatMap(({ call }) => pathsOf(call))).size;
  const others = of("other").length;
  const counts: [verb: string, count: number, noun: string][] = [
    ["read", files("read"), "file"],
    ["searched", of("search").length, "time"],
    ["ran", of("command").length, "command"],
    ["edited", files("edit"), "file"],
    ["used the web", of("web").length, "time"],
    ["started", of("agent").length, "agent"],
    ["made", others, others < done.length ? "other call" : "tool call"],
  ];
  const parts = counts.flatMap(([verb, count, noun]) => (count > 0 ? `${verb} ${plural(count, noun)}` : []));
  return (parts.join(", ") || `tried ${plural(calls.length, "tool call")}`).replace(/^./, (it) => it.toUpperCase());
}

/** Gives words such as "2 failed, 1 declined", or none. */
export function describeTroubles(calls: readonly Call[]): string {
  const troubles = calls.map(troubleOf);
  return ["failed", "declined", "stopped"]
    .filter((word) => troubles.some((each) => each === word))
    .map((word) => `${formatCount(troubles.filter((each) => each === word).length)} ${word}`)
    .join(", ");
}
