import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { bash, other } from "../harness/index.ts";

export const changesOf = (t, turn) => t.get(`/api/turns/${turn.id}/changes`);
export const preview = (t, chat, to) => t.post(`/api/chats/${chat.id}/rewind/preview`, to);
export const undo = (t, chat, body = {}) => t.post(`/api/chats/${chat.id}/rewind/undo`, body);
export const toStart = { afterEntry: null };

export async function restore(t, chat, to, ticks = {}) {
  return t.post(`/api/chats/${chat.id}/rewind/files`, { to, preview: (await preview(t, chat, to)).id, ...ticks });
}

/** The other provider runs the same commands, and starts no process. */
export async function quickChat(t, path, settings = {}) {
  return t.chat(await t.project({ path, ...settings }), { model: other });
}

export const tool = (name, input) => ({ toolCalls: [{ name, input }] });

/** Starts a turn whose command is still running after `first`, until `finish` is called. */
export async function startCommand(t, chat, first, reply = bash) {
  const [started, go] = [join(t.home, "started"), join(t.home, "go")];
  for (const file of [started, go]) rmSync(file, { force: true });
  t.api.next(reply(`${first}; touch ${started}; until [ -e ${go} ] || [ ! -d ${t.home} ]; do sleep 0.02; done`));
  const turn = await t.send(chat, "Work");
  await expect.poll(() => existsSync(started), { interval: 10 }).toBe(true);
  const finish = () => t.folder({ go: "" }, t.home) && t.ended(turn);
  return { turn, finish };
}
