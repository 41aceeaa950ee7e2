import { type Command, Option } from "commander";
import { plural } from "../../chat/amounts.ts";
import type { Chat } from "../../chat/chat.ts";
import { unwrap } from "../../server/client.ts";
import { describeErased } from "../change-report.ts";
import { requireConsent } from "../confirm.ts";
import { type Connection, connected } from "../connection.ts";
import { allPages, findChat, findProject, folderOf } from "../lookup.ts";
import { shortId } from "../output.ts";

/** The commands under `chats` that change where a chat works, or erase it. */
export function addMoveCommands(chats: Command): void {
  chats
    .command("promote <chat> <name>")
    .description("move a chat to a new project of its own")
    .option("--path <folder>", "its folder; by default a new notebook", folderOf)
    .action(connected(promote));
  chats.command("move <chat> <project>").description("move a chat to another project").action(connected(move));
  chats
    .command("worktree <chat>")
    .description("give a chat a git worktree of its own")
    .option("--branch <name>", "a new branch, or one that exists")
    .addOption(new Option("--remove", "go back to the project's folder; the branch stays").conflicts("branch"))
    .action(connected(worktree));
  chats
    .command("empty-trash")
    .description("erase the chats in the trash, for good")
    .option("-y, --yes", "do not ask")
    .action(connected(emptyTrash));
}

async function promote(connection: Connection, chat: string, name: string, { path }: { path?: string }): Promise<void> {
  const { api } = connection;
  const param = { id: (await findChat(api, chat)).id };
  await reportPlace(connection, await unwrap(api.chats[":id"].promote.$post({ param, json: { name, path } })));
}

async function move(connection: Connection, chat: string, project: string): Promise<void> {
  const { api } = connection;
  const param = { id: (await findChat(api, chat)).id };
  const json = { projectId: (await findProject(api, project)).id };
  await reportPlace(connection, await unwrap(api.chats[":id"].move.$post({ param, json })));
}

async function worktree(
  connection: Connection,
  chat: string,
  { branch, remove }: { branch?: string; remove?: boolean },
): Promise<void> {
  const route = connection.api.chats[":id"].worktree;
  const param = { id: (await findChat(connection.api, chat)).id };
  await reportPlace(
    connection,
    await unwrap(remove ? route.$delete({ param }) : route.$post({ param, json: { branch } })),
  );
}

async function reportPlace({ api, report }: Connection, chat: Chat): Promise<void> {
  const { name, path } = await unwrap(api.projects[":id"].$get({ param: { id: chat.projectId } }));
  report(chat, `${shortId(chat.id)} is in ${name}, and works in ${chat.worktree ?? path}`);
}

async function emptyTrash({ api, report }: Connection, options: { yes?: boolean }): Promise<void> {
  const { length } = await allPages((page) => unwrap(api.chats.$get({ query: { ...page, view: "trash" } })));
  if (length > 0) await requireConsent(`Erase ${plural(length, "chat")} for good?`, options);
  const erased = length > 0 ? await unwrap(api.trash.$delete()) : { chats: 0, keptFolders: [] };
  report(erased, describeErased(erased));
}
