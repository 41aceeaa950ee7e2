import { posix } from "node:path";
import { type Command, Option } from "commander";
import { digest } from "../../base/digest.ts";
import { isInside } from "../../base/paths.ts";
import type { Changes, FileChange, GitStatus, NewCommit, RevertRequest } from "../../chat/changes.ts";
import type { Chat } from "../../chat/chat.ts";
import { Problem } from "../../chat/problem.ts";
import type { Project } from "../../chat/project.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { formatCount, nameSome } from "../../wording/amounts.ts";
import { joinRenames } from "../../wording/file-changes.ts";
import { describeDiff, listChanges } from "../change-report.ts";
import { type Connection, connected } from "../connection.ts";
import { hint } from "../hints.ts";
import { findChat, findProject, findTurn, folderOf, listProjects } from "../lookup.ts";
import { integerFrom } from "../options.ts";
import { shortId, table, warn } from "../output.ts";

interface PlaceOptions {
  project?: string;
  chat?: string;
}

interface ScopeOptions {
  turn?: string;
  branch?: boolean;
  uncommitted?: boolean;
}

export function addFileCommands(program: Command): void {
  const files = program.command("files").description("list, show or pin a project's files");
  withPlace(files.command("list [folder]", { isDefault: true }))
    .description("list a folder, by default the project's root with its pins")
    .action(connected(list));
  withPlace(files.command("show <file>")).description("print a text file").action(connected(show));
  withPlace(files.command("pin <file>"))
    .description("keep a file at the top of the list")
    .action(connected((connection, path: string, place: PlaceOptions) => pin(connection, path, place, true)));
  withPlace(files.command("unpin <file>"))
    .description("take a pin away")
    .action(connected((connection, path: string, place: PlaceOptions) => pin(connection, path, place, false)));
  withPlace(program.command("status [file]"))
    .description("show a project's branch and what is not committed")
    .option("--diff", "with the diffs")
    .action(connected(status));
  withScope(program.command("diff <chat> [file]"))
    .description("show what a chat's turns changed, or one turn, or its git branch")
    .option("--stat", "only list the files")
    .action(connected(diff));
  withScope(program.command("revert <chat> [file]"))
    .description("take back what `diff` shows of a file, and keep a copy")
    .option("--hunk <number>", "only this hunk; the first is 1", integerFrom(1, Number.MAX_SAFE_INTEGER))
    .option("--expect <list>", "revert only if the changes are still those for which `diff` printed this id")
    .addOption(new Option("--undo", "bring back what the last revert took out").conflicts(["hunk", "expect"]))
    .action(connected(revert));
  withPlace(program.command("commit [files...]"))
    .description("commit all changes of a project, or those to some files")
    .requiredOption("-m, --message <message>", "the commit's message")
    .option("--expect <list>", "commit only if the changes are still those for which `status` printed this id")
    .action(connected(commit));
}

function withPlace(command: Command): Command {
  return command
    .option("-p, --project <project>", "by default the one in the current folder; paths start at its root")
    .addOption(new Option("-c, --chat <chat>", "in this chat's folder, such as its worktree").conflicts("project"));
}

function withScope(command: Command): Command {
  return command
    .option("-t, --turn <turn>", "in one turn: its number or id")
    .addOption(new Option("--branch", "in the git branch, against its base").conflicts("turn"))
    .addOption(new Option("--uncommitted", "in what is not committed").conflicts(["turn", "branch"]));
}

async function findPlace(api: Client, options: PlaceOptions): Promise<{ project: Project; chatId?: string }> {
  if (options.project !== undefined) return { project: await findProject(api, options.project) };
  if (options.chat !== undefined) {
    const { id: chatId, projectId: id } = await findChat(api, options.chat);
    return { project: await unwrap(api.projects[":id"].$get({ param: { id } })), chatId };
  }
  const around = (await listProjects(api)).filter(({ path }) => isInside(folderOf("."), path));
  const [project] = around.sort((a, b) => b.path.length - a.path.length);
  if (project) return { project };
  throw new Problem("not_found", "The current folder is in no project.", "Name one with --project or --chat.");
}

async function list({ api, report }: Connection, path: string | undefined, options: PlaceOptions): Promise<void> {
  const { project, chatId } = await findPlace(api, options);
  const { items } = await unwrap(
    api.projects[":id"].files.$get({ param: { id: project.id }, query: { chatId, path } }),
  );
  const pins = path === undefined ? project.pinnedFiles.map((pinned) => ["pinned", pinned]) : [];
  const rows = [...pins, ...items.map(({ kind, path }) => [kind, path])];
  report(items, rows.length > 0 ? table(["KIND", "PATH"], rows) : "The folder is empty.");
}

async function show({ api, report }: Connection, path: string, options: PlaceOptions): Promise<void> {
  const { project, chatId } = await findPlace(api, options);
  const file = await unwrap(api.projects[":id"].preview.$get({ param: { id: project.id }, query: { chatId, path } }));
  const kind = file.kind === "image" ? "An image" : "A binary file";
  report(file, file.text?.replace(/\n$/, "") ?? `${kind} of ${formatCount(file.bytes)} bytes.`);
  if (file.isCut) warn("That is only the start of the file.");
}

async function pin(
  { api, report }: Connection,
  typed: string,
  options: PlaceOptions,
  isPinned: boolean,
): Promise<void> {
  const { project, chatId } = await findPlace(api, options);
  const path = posix.normalize(typed);
  // Refuses what is no file.
  if (isPinned) await unwrap(api.projects[":id"].preview.$get({ param: { id: project.id }, query: { chatId, path } }));
  const pinnedFiles = [...project.pinnedFiles.filter((each) => each !== path), ...(isPinned ? [path] : [])];
  const changed = await unwrap(api.projects[":id"].$patch({ param: { id: project.id }, json: { pinnedFiles } }));
  report(changed, `${isPinned ? "Pinned" : "Unpinned"} ${path}`);
}

async function status(
  { api, report }: Connection,
  path: string | undefined,
  options: PlaceOptions & { diff?: boolean; json?: boolean },
): Promise<void> {
  const { project, chatId } = await findPlace(api, options);
  const found = await unwrap(api.projects[":id"].status.$get({ param: { id: project.id }, query: { chatId, path } }));
  const changes = options.diff ? describeDiff(found) : listChanges(found);
  const text = [`On ${found.branch ?? "no branch"}`, ...describeProgress(found), changes].join("\n");
  report(
    found,
    found.isRepository
      ? text
      : hint("Not in a git repository. A chat's changes can still be shown: see `throughline diff --help`."),
  );
  if (options.json || found.refusal || found.files.length === 0) return;
  const files = path === undefined ? "" : " and this file's name";
  warn(`To commit exactly this, give the commit command --expect ${idOfList(found.files)}${files}.`);
}

function describeProgress({ operation, refusal }: GitStatus): string[] {
  if (refusal) return [`${refusal.detail} ${refusal.remedy}`];
  return operation ? ["git is in the middle of a merge. The next commit ends it."] : [];
}

function idOfList(files: GitStatus["files"]): string {
  return shortId(digest(files.map(({ version }) => version)));
}

async function readScope(
  api: Client,
  { id, projectId }: Chat,
  { turn, branch, uncommitted }: ScopeOptions,
  path?: string,
): Promise<{ scope: Pick<RevertRequest, "of" | "turnId">; changes: Changes }> {
  const request = { param: { id }, query: { path } };
  if (branch) return { scope: { of: "branch" }, changes: await unwrap(api.chats[":id"].changes.branch.$get(request)) };
  if (uncommitted) {
    const status = api.projects[":id"].status.$get({ param: { id: projectId }, query: { chatId: id, path } });
    return { scope: { of: "uncommitted" }, changes: await unwrap(status) };
  }
  if (turn === undefined)
    return { scope: { of: "chat" }, changes: await unwrap(api.chats[":id"].changes.$get(request)) };
  const { id: turnId } = await findTurn(api, id, turn);
  const changes = await unwrap(api.turns[":id"].changes.$get({ ...request, param: { id: turnId } }));
  return { scope: { of: "turn", turnId }, changes };
}

async function diff(
  { api, report }: Connection,
  name: string,
  path: string | undefined,
  options: ScopeOptions & { stat?: boolean; json?: boolean },
): Promise<void> {
  const chat = await findChat(api, name);
  const { scope, changes } = await readScope(api, chat, options, path);
  report(changes, options.stat ? listChanges(changes) : describeDiff(changes));
  if (!options.json && changes.files.length > 0) {
    warn(`To revert a file exactly as shown, give the revert command --expect ${idOfList(changes.files)}.`);
  }
  if (scope.of !== "chat") return;
  const { items } = await unwrap(api.chats[":id"].checkpoints.$get({ param: { id: chat.id }, query: {} }));
  for (const { turnId, problem } of items) if (problem) warn(`Turn ${shortId(turnId)} has no checkpoint. ${problem}`);
}

async function revert(
  { api, report }: Connection,
  name: string,
  typed: string | undefined,
  options: ScopeOptions & { hunk?: number; expect?: string; undo?: boolean },
): Promise<void> {
  const chat = await findChat(api, name);
  const [route, param] = [api.chats[":id"].revert, { id: chat.id }];
  if ((typed === undefined) !== Boolean(options.undo)) {
    throw new Problem("invalid", "A revert needs either a file or --undo.", "Give one of the two.");
  }
  if (typed === undefined) {
    const undone = await unwrap(route.undo.$post({ param, json: {} }));
    return report(undone, "The revert is undone.");
  }
  const path = posix.normalize(typed);
  const { scope, changes } = await readScope(api, chat, options);
  const named = changes.files.filter((file) => file.path === path);
  if (named.length === 0) {
    throw new Problem(
      "not_found",
      `That diff holds no file ${JSON.stringify(path)}.`,
      "Give a path as it shows there.",
    );
  }
  if (options.expect !== undefined && ![changes.files, named].map(idOfList).includes(options.expect)) {
    const remedy = "Show the diff again, and use the id that is printed.";
    throw new Problem("conflict", "Nothing was reverted, since the changes are no longer those of that diff.", remedy);
  }
  // `diff` prints a rename as two files, so its hunks are counted that way too.
  const rename = options.hunk === undefined && joinRenames(changes.files).find(({ paths }) => paths.includes(path));
  const chosen = rename ? changes.files.filter((file) => rename.paths.includes(file.path)) : named;
  const files = chosen.map(({ path, version }) => ({ path, version }));
  const reverted = await unwrap(route.$post({ param, json: { ...scope, files, hunk: options.hunk } }));
  const what = `${options.hunk === undefined ? "" : `hunk ${options.hunk} of `}${nameSome(files.map(({ path }) => path))}`;
  report(reverted, `Reverted ${what}.${reverted.backup ? ` A copy is in ${reverted.backup}` : ""}`);
}

async function commit(
  { api, report }: Connection,
  paths: string[],
  options: PlaceOptions & { message: string; expect?: string },
): Promise<void> {
  const { project, chatId } = await findPlace(api, options);
  const [route, place] = [api.projects[":id"], { param: { id: project.id }, query: { chatId } }];
  const choice =
    options.expect === undefined
      ? { paths: paths.length > 0 ? paths : undefined }
      : { files: expectedFiles(await unwrap(route.status.$get(place)), paths, options.expect) };
  const made = await unwrap(route.commits.$post({ ...place, json: { message: options.message, ...choice } }));
  report(made, `Committed ${shortId(made.id)} on ${made.branch ?? "no branch"}.`);
  if (made.changedByHooks.length > 0) warn(`The repository's hooks changed ${nameSome(made.changedByHooks)}.`);
}

/** The id may be that of the whole status, or of the status of just these paths. */
function expectedFiles({ files }: GitStatus, paths: string[], id: string): NewCommit["files"] {
  const isChosen = ({ path }: FileChange): boolean => paths.some((named) => isInside(`/${path}`, `/${named}`));
  const chosen = paths.length > 0 ? files.filter(isChosen) : files;
  if ([files, chosen].map(idOfList).includes(id)) return chosen.map(({ path, version }) => ({ path, version }));
  const remedy = "List the changes again as you did before, and use the id that is printed.";
  throw new Problem("conflict", "Nothing was committed, since the changes are no longer those of that list.", remedy);
}
