import { type Command, Option } from "commander";
import type { Chat } from "../../chat/chat.ts";
import type { MovePreview } from "../../chat/move-preview.ts";
import type { NewWorktree } from "../../chat/worktree.ts";
import { unwrap } from "../../server/client.ts";
import { plural } from "../../wording/amounts.ts";
import { describeGroup } from "../../wording/file-changes.ts";
import { describeSetupState } from "../../wording/worktrees.ts";
import { describeErased } from "../change-report.ts";
import { requireConsent } from "../confirm.ts";
import { type Connection, connected } from "../connection.ts";
import { followSetup } from "../follow-setup.ts";
import { allPages, findChat, findProject, folderOf } from "../lookup.ts";
import { print, printJson, shortId, warn } from "../output.ts";

const dryRun = "only list what would come along and what would stay";

/** The commands under `chats` that change where a chat works, or erase it. */
export function addMoveCommands(chats: Command): void {
  chats
    .command("promote <chat> <name>")
    .description("move a chat to a new project of its own, with its files and its limits")
    .option("--path <folder>", "its folder; by default a new notebook", folderOf)
    .option("--no-files", "copy no files")
    .option("--dry-run", dryRun)
    .action(connected(promote));
  chats
    .command("move <chat> <project>")
    .description("move a chat to another project")
    .option("--dry-run", dryRun)
    .action(connected(move));
  chats
    .command("worktree <chat>")
    .description("give a chat a git worktree of its own")
    .option("--branch <name>", "a new branch, or one that exists")
    .option("--base <branch>", "the branch to start from")
    .option("--from-present-files", "start from the chat's files as they are, committed or not")
    .addOption(
      new Option("--remove", "go back to the project's folder; the branch stays").conflicts([
        "branch",
        "base",
        "fromPresentFiles",
      ]),
    )
    .action(connected(worktree));
  chats
    .command("setup <chat>")
    .description("follow the setup of a chat's worktree")
    .option("--run", "run it again")
    .addOption(new Option("--stop", "stop it").conflicts("run"))
    .action(connected(setup));
  chats
    .command("erase <chat>")
    .description("erase one chat that is in the trash, for good")
    .option("-y, --yes", "do not ask")
    .action(connected(erase));
  chats
    .command("empty-trash")
    .description("erase the chats in the trash, for good")
    .option("-y, --yes", "do not ask")
    .action(connected(emptyTrash));
}

async function promote(
  connection: Connection,
  chat: string,
  name: string,
  options: { path?: string; files: boolean; dryRun?: boolean },
): Promise<void> {
  const { api } = connection;
  const param = { id: (await findChat(api, chat)).id };
  const [route, json] = [api.chats[":id"].promote, { path: options.path, files: options.files }];
  announce(connection, await unwrap(route.preview.$post({ param, json })), options);
  if (!options.dryRun) await reportPlace(connection, await unwrap(route.$post({ param, json: { name, ...json } })));
}

async function move(
  connection: Connection,
  chat: string,
  project: string,
  options: { dryRun?: boolean },
): Promise<void> {
  const { api } = connection;
  const { id, projectId } = await findChat(api, chat);
  const [param, json] = [{ id }, { projectId: (await findProject(api, project)).id }];
  if (json.projectId !== projectId)
    announce(connection, await unwrap(api.chats[":id"].move.preview.$get({ param })), options);
  if (!options.dryRun) await reportPlace(connection, await unwrap(api.chats[":id"].move.$post({ param, json })));
}

async function worktree(
  connection: Connection,
  chat: string,
  { branch, base, fromPresentFiles, remove }: NewWorktree & { remove?: boolean },
): Promise<void> {
  const route = connection.api.chats[":id"].worktree;
  const param = { id: (await findChat(connection.api, chat)).id };
  if (remove) announce(connection, await unwrap(connection.api.chats[":id"].move.preview.$get({ param })), {});
  const json = { branch, base, fromPresentFiles };
  const changed = await unwrap(remove ? route.$delete({ param }) : route.$post({ param, json }));
  await reportPlace(connection, changed);
  // Without a server, the setup runs in this process.
  if (changed.checkout?.setup) await followSetup(connection.api, param.id);
}

async function setup(
  { api, json }: Connection,
  chat: string,
  { run, stop }: { run?: boolean; stop?: boolean },
): Promise<void> {
  const [route, param] = [api.chats[":id"].worktree.setup, { id: (await findChat(api, chat)).id }];
  if (run) await unwrap(route.$post({ param }));
  const ended = await (stop ? unwrap(route.stop.$post({ param })) : followSetup(api, param.id));
  if (json) printJson(ended);
  else if (stop) print(describeSetupState(ended));
}

/** Before a real move the preview goes to stderr, so that stdout holds only the result. */
function announce({ report }: Connection, preview: MovePreview, { dryRun }: { dryRun?: boolean }): void {
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [title, ...lines.map((line) => `  ${line}`)] : [];
  const stays = preview.stays.flatMap(({ what, files }) => [
    what,
    ...files.map((group) => `  ${describeGroup(group)}`),
  ]);
  const comes = [...preview.files.map(describeGroup), ...preview.comes];
  const text = [...section("Comes along:", comes), ...section("Stays:", stays)].join("\n");
  if (dryRun) report(preview, text);
  else if (text) warn(text);
}

async function reportPlace({ api, report }: Connection, chat: Chat): Promise<void> {
  const { name, path } = await unwrap(api.projects[":id"].$get({ param: { id: chat.projectId } }));
  const kept = (chat.keptFolders ?? []).map((folder) => `Kept the files in ${folder}`);
  report(chat, [`${shortId(chat.id)} is in ${name}, and works in ${chat.worktree ?? path}`, ...kept].join("\n"));
}

async function erase({ api, report }: Connection, name: string, options: { yes?: boolean }): Promise<void> {
  const { id, title, trashedAt } = await findChat(api, name);
  // The server refuses a chat that is not in the trash, and says why.
  if (trashedAt) await requireConsent(`Erase "${title ?? shortId(id)}" for good?`, options);
  const erased = await unwrap(api.trash[":id"].$delete({ param: { id } }));
  report(erased, describeErased(erased));
}

async function emptyTrash({ api, report }: Connection, options: { yes?: boolean }): Promise<void> {
  const { length } = await allPages((page) => unwrap(api.chats.$get({ query: { ...page, view: "trash" } })));
  if (length > 0) await requireConsent(`Erase ${plural(length, "chat")} for good?`, options);
  const erased = length > 0 ? await unwrap(api.trash.$delete()) : { chats: 0, keptFolders: [] };
  report(erased, describeErased(erased));
}
