import { existsSync, readFileSync, statSync } from "node:fs";
import { textOf } from "../../src/chat/message.ts";
import { linesOf, same } from "./checks.ts";

export const pathTo = (last) => (last ? [...pathTo(last.parent), last] : []);
const plain = (lines) => lines.map(({ role, text }) => ({ role, text }));

/** A followed chat takes its title from the file's first prompt. */
export async function chatsOfFile(world, { name }) {
  const { items } = await world.call(({ chats }) => chats.list({ limit: 200 }));
  return items.filter(({ title }) => title?.startsWith(`${name} `));
}

export async function linesOfChat(world, chat) {
  const { items } = await world.call(({ chats }) => chats.messages(chat.id, { limit: 200 }));
  return items.flatMap(({ id, role, blocks }) => (role === "notice" ? [] : { id, role, text: textOf(blocks) }));
}

export function checkUntouched(record, { name, path, text, changedAt }) {
  const isAsLeft = existsSync(path)
    ? readFileSync(path, "utf8") === text && Math.round(statSync(path).mtimeMs) === changedAt
    : text === "";
  if (!isAsLeft) record.fault(`The file of ${name} was written to`);
}

/** Holds the chat of a followed file against all that was typed there and sent here. */
export async function checkFollowed(world, file) {
  const { record } = world;
  const { name, records, held, isErased } = file;
  checkUntouched(record, file);
  const chats = await chatsOfFile(world, file);
  const required = records.filter((each) => each.wasShown || held.includes(each));
  if (isErased && chats.length > 0) return record.fault(`The erased chat of ${name} came back`);
  if (isErased) return record.met.add("followed, erased");
  if (chats.length === 0 && required.length === 0) return;
  if (chats.length !== 1) return record.fault(`${name} has ${chats.length} chats`);
  if (file.isDeleted) record.met.add("followed, deleted");
  const [chat] = chats;
  if ((await lastAnnounced(world, chat)).followed?.running)
    record.fault(`${name} has long been quiet, and its chat was last announced as running`);
  await checkCurrentBranch(world, file, chat);

  const ids = new Map(records.map((each) => [each, new Set()]));
  const branches = await world.call(({ chats }) => chats.branches(chat.id));
  if (branches.length > 1 && file.sends.length === 0) record.met.add("followed, rewound");
  for (const { headEntry } of branches) {
    await world.call(({ chats }) => chats.rewind(chat.id, { afterEntry: headEntry }));
    const lines = await linesOfChat(world, chat);
    for (const [index, { id, text }] of lines.entries()) {
      const typed = records.find((each) => each.text === text);
      if (!typed) continue;
      ids.get(typed).add(id);
      same(record, `A branch of ${name} holds`, plain(lines.slice(0, index + 1)), plain(pathTo(typed)));
    }
  }
  for (const [typed, { size }] of ids)
    if (size > 1 || (size === 0 && required.includes(typed)))
      record.fault(`"${typed.text}" is in its chat ${size} times`);
}

/** The chat as a client that listens to its events has it. */
function lastAnnounced(world, { id, lastEventId }) {
  return world.call(async ({ chats }) => {
    let last = null;
    for await (const event of chats.follow(id, 0, world.life.following.signal)) {
      if (event.type === "chat") last = event.chat;
      if (event.id >= lastEventId) return last;
    }
  });
}

/** The chat follows the file up to the first turn that is taken here, and stays with those turns from then on. */
async function checkCurrentBranch(world, { name, records, held, sends }, chat) {
  const { record } = world;
  const lines = plain(await linesOfChat(world, chat));
  const lastTyped = records.findLast((each) => lines.some(({ text }) => text === each.text));
  const newest = sends.length > 0 ? sends[0].newest : held.at(-1);
  const turns = [];
  for (const { turnId } of sends) turns.push(await world.call(({ turns }) => turns.get(turnId)));
  // A turn that failed before it started leaves the chat free to follow the file further.
  const isPinned = newest && (sends.length === 0 || turns[0].startedAt);
  const expected = plain(pathTo(isPinned ? newest : lastTyped));
  for (const [index, { text, requests }] of sends.entries()) {
    for (const seen of requests) same(record, `For ${text} the model saw`, seen, [...expected, { role: "user", text }]);
    if (turns[index].status === "done" && !turns[index].reply.endsWith(text)) record.fault(`${text} lacks its reply`);
    if (turns[index].startedAt) expected.push(...linesOf([{ ...turns[index], prompts: [{ text }] }]));
  }
  same(record, `The log of ${name} holds`, lines, expected);
  if (isPinned && sends[0]?.wasBehind) record.met.add("followed, read before a send");

  const partedAt = Date.parse(turns.find(({ startedAt }) => startedAt)?.startedAt);
  if (held.some(({ writtenAt }) => writtenAt > partedAt)) {
    record.met.add("followed, both went on");
    if (!chat.followed?.diverged) record.fault(`Both sides of ${name} went on, and its chat does not say so`);
  }
  if (sends.length === 0 && chat.followed?.diverged) record.fault(`The chat of ${name} says that both sides went on`);
}
