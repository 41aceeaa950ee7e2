import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";
import { type Command, Option } from "commander";
import { codeOf } from "../../base/errors.ts";
import type { Chat } from "../../chat/chat.ts";
import type { FileBlock } from "../../chat/message.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { Permissions } from "../../chat/project.ts";
import { NewTurn } from "../../chat/turn.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { decodeText, describeBadBytes } from "../../text/decoding.ts";
import { type Connection, connected } from "../connection.ts";
import { ownCommand } from "../hints.ts";
import { demoNotice } from "../installation.ts";
import { findChat } from "../lookup.ts";
import { permissionsOption, repeatable } from "../options.ts";
import { shortId, warn } from "../output.ts";
import type { ChatChoice } from "../start-chat.ts";
import { StartAhead, startChat, unlessDeleted } from "../start-chat.ts";
import { watchTurn } from "../watch-turn.ts";

interface SendOptions extends ChatChoice {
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
    .addOption(new Option("--no-worktree", "start it in the project's folder, whatever the default").conflicts("chat"))
    .addOption(
      new Option("--base <branch>", "start it in a worktree, from this branch")
        .conflicts(["chat", "scratch"])
        .implies({ worktree: true }),
    )
    .option("-m, --model <model>", "the model of a new chat, or of this one turn in an old one")
    .addOption(permissionsOption())
    .option("-a, --attach <file>", "an image, a PDF or a text file; repeat it for more", repeatable)
    .option("--steer", "join the chat's running turn instead of queueing")
    .option("--key <key>", "an idempotency key: with --chat, a repeat gives the first turn again")
    .addHelpText("after", "\nExit codes: 0 done, 1 failed, 2 refused, 3 stopped, 4 interrupted.")
    .action(async function (words: string[], options: SendOptions) {
      const ahead = new StartAhead(this.optsWithGlobals(), options);
      try {
        // The prompt is read before connecting, or a slow pipe would hold the data folder.
        const { text } = parse(NewTurn, { text: await readPrompt(words) });
        const chat = await ahead.stop();
        await connected(send).call(this, text, options, chat);
      } catch (error) {
        await ahead.stop();
        await ahead.discardIfUnused();
        throw error;
      }
    });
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

async function send(connection: Connection, text: string, options: SendOptions, made?: Chat): Promise<void> {
  const { api } = connection;
  const { model, permissions, steer, key } = options;
  if (connection.demo) warn(demoNotice);
  const files = await Promise.all((options.attach ?? []).map((path) => upload(api, path)));
  const chat =
    options.chat === undefined
      ? ((await unlessDeleted(api, made)) ?? (await startChat(api, options)))
      : await findChat(api, options.chat);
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
  const setup = chat.checkout?.setup;
  if (setup === "pending" || setup === "running")
    warn(`Setting up the worktree. Watch it with: ${ownCommand(`chats setup ${shortId(chat.id)}`)}`);
  await watchTurn(connection, chat, turn);
}

export async function upload(api: Client, path: string): Promise<FileBlock> {
  const body = await readFile(path).catch((error) => {
    throw new Problem("invalid", `${path} cannot be read (${codeOf(error)}).`, "Check the path after --attach.");
  });
  return unwrap(api.files.$post({ query: { name: basename(path) } }, { init: { body } }));
}
