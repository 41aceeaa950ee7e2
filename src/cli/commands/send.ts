import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";
import { type Command, Option } from "commander";
import type { Chat } from "../../chat/chat.ts";
import { limits } from "../../chat/limits.ts";
import type { FileBlock } from "../../chat/message.ts";
import { splitModelId, withoutDate } from "../../chat/model.ts";
import { codeOf, Problem, parse } from "../../chat/problem.ts";
import type { Permissions, Project } from "../../chat/project.ts";
import { NewTurn } from "../../chat/turn.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { decodeText, describeBadBytes } from "../../text/decoding.ts";
import { type Connection, connected, serverClient } from "../connection.ts";
import { findChat, findProject, folderOf } from "../lookup.ts";
import { permissionsOption, repeatable } from "../options.ts";
import { warn } from "../output.ts";
import { demoNotice, type GlobalOptions } from "../site.ts";
import { watchTurn } from "../watch-turn.ts";

interface SendOptions {
  chat?: string;
  project?: string;
  scratch?: boolean;
  worktree?: boolean;
  model?: string;
  permissions?: Permissions;
  attach?: string[];
  steer?: boolean;
  key?: string;
}

export function addSendCommand(program: Command): void {
  program
    .command("send")
    .description("send a prompt and print the reply")
    .argument("[prompt...]", "read from stdin if absent; a - among the words stands for stdin")
    .option("-c, --chat <chat>", "go on with this chat; otherwise a new one starts in the current folder")
    .addOption(new Option("-p, --project <project>", "start the chat in this project").conflicts("chat"))
    .addOption(new Option("--scratch", "start the chat in the scratch project").conflicts(["chat", "project"]))
    .addOption(new Option("--worktree", "start the chat in a git worktree of its own").conflicts(["chat", "scratch"]))
    .option("-m, --model <model>", "the model of a new chat, or of this one turn in an old one")
    .addOption(permissionsOption())
    .option("-a, --attach <file>", "an image, a PDF or a text file; repeat it for more", repeatable)
    .option("--steer", "join the chat's running turn instead of queueing")
    .option("--key <key>", "an idempotency key: with --chat, a repeat gives the first turn again")
    .addHelpText("after", "\nExit codes: 0 done, 1 failed, 2 refused, 3 stopped, 4 interrupted.")
    .action(async function (words: string[], options: SendOptions) {
      const prepare = (): void => void prepareChat(this.optsWithGlobals(), options).catch(() => {});
      const slowPipe = setTimeout(prepare, limits.slowPipeMs);
      // Before connecting, or a slow pipe would hold the data folder.
      const { text } = parse(NewTurn, { text: await readPrompt(words).finally(() => clearTimeout(slowPipe)) });
      await connected(send).call(this, text, options);
    });
}

/** Has a running server start the agent meanwhile, unless this send changes how it would start. */
async function prepareChat(global: GlobalOptions, { chat, model, permissions }: SendOptions): Promise<void> {
  if (chat === undefined || model || permissions) return;
  const api = (await serverClient(global))?.api;
  await api?.chats[":id"].prepare.$post({ param: { id: (await findChat(api, chat)).id } });
}

async function readPrompt(words: string[]): Promise<string> {
  const readsStdin = words.length === 0 ? !process.stdin.isTTY : words.includes("-");
  const bytes = readsStdin ? await buffer(process.stdin) : Buffer.alloc(0);
  // A log that `head -c` has cut is still worth sending.
  const cause = describeBadBytes(bytes, "the standard input");
  if (cause) warn(`${cause} Such bytes are sent as \ufffd.`);
  const piped = decodeText(bytes).trimEnd();
  const text =
    words.length === 0 ? piped : words.map((word) => (word === "-" && piped ? `\n\n${piped}\n\n` : word)).join(" ");
  if (text.trim() && text !== "-") return words.includes("-") ? text.trim() : text;
  throw new Problem("invalid", "The prompt is empty.", 'Give it as in `throughline send "hello"`, or on stdin.');
}

async function send(connection: Connection, text: string, options: SendOptions): Promise<void> {
  const { api } = connection;
  const { model, permissions, steer, key } = options;
  if (connection.demo) warn(demoNotice);
  const files = await Promise.all((options.attach ?? []).map((path) => upload(api, path)));
  const chat = options.chat === undefined ? await startChat(api, options) : await findChat(api, options.chat);
  const param = { id: chat.id };
  const permit = async (mode: Permissions | null): Promise<void> => {
    if (permissions) await unwrap(api.chats[":id"].$patch({ param, json: { permissions: mode } }));
  };
  await permit(permissions ?? null);
  const request = { param, json: { text, model, files, steer }, header: key ? { "idempotency-key": key } : {} };
  const turn = await unwrap(api.chats[":id"].turns.$post(request)).catch(async (error) => {
    // A send that is refused changes nothing.
    await permit(chat.permissions);
    throw error;
  });
  await watchTurn(connection, chat, turn);
}

async function upload(api: Client, path: string): Promise<FileBlock> {
  const body = await readFile(path).catch((error) => {
    throw new Problem("invalid", `${path} cannot be read (${codeOf(error)}).`, "Check the path after --attach.");
  });
  return unwrap(api.files.$post({ query: { name: basename(path) } }, { init: { body } }));
}

async function startChat(api: Client, { project: name, model, scratch, worktree }: SendOptions): Promise<Chat> {
  const path = folderOf(".");
  const here = async (): Promise<Project | undefined> =>
    scratch ? unwrap(api.projects.scratch.$post()) : (await unwrap(api.projects.$get({ query: { path } }))).items[0];
  const known = name === undefined ? await here() : await findProject(api, name);
  await requireUsable(api, model ?? known?.model);
  const { id } = known ?? (await unwrap(api.projects.$post({ json: { path } })));
  const chat = await unwrap(api.projects[":id"].chats.$post({ param: { id }, json: { model } }));
  return worktree ? inWorktree(api, chat) : chat;
}

async function inWorktree(api: Client, { id }: Chat): Promise<Chat> {
  const param = { id };
  try {
    return await unwrap(api.chats[":id"].worktree.$post({ param, json: {} }));
  } catch (error) {
    await unwrap(api.chats[":id"].$delete({ param }));
    await unwrap(api.trash[":id"].$delete({ param }));
    throw error;
  }
}

/** Asked beforehand, so that a send that will be refused leaves no empty project or chat behind. */
async function requireUsable(api: Client, chosen: string | null | undefined): Promise<void> {
  const { defaultModel, providers } = await unwrap(api.status.$get());
  const model = chosen ?? defaultModel;
  const problem = providers.find(({ name }) => name === splitModelId(model).provider)?.problem;
  if (problem) throw new Problem("conflict", problem.detail, problem.remedy);
  const { items } = await unwrap(api.models.$get({ query: {} }));
  if (items.some(({ id }) => id === model || id === withoutDate(model))) return;
  throw new Problem("invalid", `There is no model ${JSON.stringify(model)}.`, "`throughline models` lists them.");
}
