import { posix } from "node:path";
import { limits } from "../../chat/limits.ts";
import type { ToolCallBlock } from "../../chat/message.ts";
import { fileUseOf, gitArguments, inOwnFolder, takeOptions } from "../../runtimes/permissions/file-use.ts";
import { type Argument, parseScript, type SimpleCommand } from "../../runtimes/permissions/shell.ts";
import { innerCommandsOf, programOf } from "../../runtimes/permissions/wrappers.ts";
import { type FileChange, findCall } from "../../store/history/file-changes.ts";
import type { SearchJob } from "../../store/history/search-queue.ts";
import type { Database } from "../../store/schema/tables.ts";
import { commandOf, kindOfCall, patchOf, pathsOf, troubleOf } from "../../wording/tool-calls.ts";

/** A path is absolute, or starts in the folder that the agent works in. */
interface Named {
  path: string;
  renamedFrom?: string;
}

/** Returns the files that the calls behind these messages' results say that they changed. */
export async function fileChangesIn(db: Database, jobs: readonly SearchJob[], home: string): Promise<FileChange[]> {
  const calls = new Map<string, ToolCallBlock>();
  const changes: FileChange[] = [];
  for (const { entryId, turnId, depth, runtime, message, createdAt } of jobs) {
    if (turnId === null || depth === null) continue;
    for (const block of message?.blocks ?? []) {
      if (block.type === "tool_call") calls.set(`${turnId} ${block.id}`, block);
      if (block.type !== "tool_result") continue;
      const { callId } = block;
      const call = calls.get(`${turnId} ${callId}`) ?? (await findCall(db, { turnId, depth, callId }));
      if (!call) continue;
      const trouble = troubleOf({ call, result: block });
      // A command may write before it fails. Where it ran here, its checkpoint says whether it did.
      const mayHave = trouble !== "declined" && kindOfCall(call) === "command" && runtime?.startsWith("import:");
      for (const { path, renamedFrom = null } of trouble && !mayHave ? [] : filesChangedBy(call, home))
        changes.push({ turnId, entryId, path, renamedFrom, isSure: Number(!trouble), createdAt });
    }
  }
  return changes;
}

function filesChangedBy(call: Pick<ToolCallBlock, "name" | "input">, home: string): Named[] {
  const { workdir, cwd } = Object(call.input);
  const folder = plainPath(String(workdir ?? cwd ?? "."));
  const kind = kindOfCall(call);
  const named = kind === "edit" ? editedBy(call) : kind === "command" ? writtenByScript(commandOf(call), home) : [];
  return named.slice(0, limits.namedFiles).flatMap(({ path, renamedFrom }) => {
    const to = within(folder, path);
    // `{}` stands for what `find` finds. No disk takes a longer name, and neither would an index of PostgreSQL.
    if (/^\/dev\/|\/$|^\.\.?$|\{\}/.test(to) || posix.basename(to).length > limits.fileNameChars) return [];
    return { path: to, renamedFrom: renamedFrom && within(folder, renamedFrom) };
  });
}

/** A transcript may come from Windows. */
export function plainPath(path: string): string {
  return posix.normalize(
    path
      .replaceAll("\\", "/")
      .replace(/^[a-z]:\//i, (drive) => `/${drive.toUpperCase()}`)
      .normalize("NFC"),
  );
}

function within(folder: string, path: string): string {
  const plain = plainPath(path);
  return plain.startsWith("/") ? plain : posix.join(folder, plain);
}

function editedBy(call: Pick<ToolCallBlock, "name" | "input">): Named[] {
  const moves = [...patchOf(call).matchAll(/^\*\*\* Update File: (.+)\r?\n\*\*\* Move to: (.+)$/gm)];
  const { from, file_path } = Object(call.input);
  return [
    ...pathsOf(call).map((path) => ({ path })),
    ...moves.map(([, renamedFrom, path = ""]) => ({ path, renamedFrom })),
    ...(typeof from === "string" && typeof file_path === "string" ? [{ path: file_path, renamedFrom: from }] : []),
  ];
}

/** The parser wants an absolute folder to start in, and this one is known again in its answers. */
const start = "/.";

function writtenByScript(script: string, home: string): Named[] {
  // Most commands only read, and this test costs far less than parsing them.
  if (!/(?<![2=-])>|\b(rm|unlink|mv|cp|touch|tee|truncate|sed|perl|restore)\b/.test(script)) return [];
  const { commands } = parseScript(script, home, [start]);
  return commands
    .flatMap((command) => [command, ...innerCommandsOf(command, home).commands])
    .flatMap((command) => {
      const folder = (inOwnFolder(command).folders.at(-1) ?? start).replace(/^\/\.(\/|$)/, "./");
      return [...command.outputs.flatMap(namesOf).map((path): Named => ({ path })), ...writtenByProgram(command)].map(
        ({ path, renamedFrom }) => ({
          path: within(folder, path),
          renamedFrom: renamedFrom && within(folder, renamedFrom),
        }),
      );
    });
}

function writtenByProgram(command: SimpleCommand): Named[] {
  const [isGit, args] = [programOf(command) === "git", command.words.slice(1)];
  const program = isGit ? gitArguments(args)[0]?.text : programOf(command);
  const { reads, writes } = fileUseOf(command);
  if (/^(sed|perl)$/.test(program ?? "")) {
    if (!args.some(({ text }) => /^(-[a-z]*i|--in-place)/.test(text))) return [];
    const { rest, values } = takeOptions(args, /^(-[a-z]*e|-f|--expression|--file)$/);
    const operands = rest.filter(({ text }) => text && !text.startsWith("-"));
    const files = values(/./).length > 0 ? operands : operands.slice(1);
    return files.flatMap(namesOf).map((path) => ({ path }));
  }
  const paths = writes.flatMap(namesOf);
  if (/^(rm|unlink|touch|tee|truncate|restore)$/.test(program ?? "")) return paths.map((path) => ({ path }));
  if (program !== "mv" && program !== "cp") return [];
  const [target] = writes.slice(-1).flatMap(namesOf);
  const sources = (program === "cp" ? reads : writes.slice(0, -1)).flatMap(namesOf);
  if (target === undefined) return [];
  return sources.flatMap((source) => {
    const isIntoFolder = sources.length > 1 || /(^|\/)\.{0,2}$/.test(target);
    const path = isIntoFolder ? posix.join(target, posix.basename(source)) : target;
    return program === "cp" ? { path } : [{ path: source }, { path, renamedFrom: source }];
  });
}

/** A variable that the script itself sets, as in a loop, has known values. */
function namesOf({ kind, text, patterns }: Argument): string[] {
  return kind === "literal" && !text.startsWith("~") ? [text] : patterns.filter((each) => !/[*?[\\]/.test(each));
}
