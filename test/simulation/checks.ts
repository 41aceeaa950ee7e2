import { isDeepStrictEqual } from "node:util";
import { textOf } from "../../src/chat/message.ts";
import { isTrueCause } from "./causes.ts";

/** Holds a finished run against the three promises, and notes each breach in the record. */
export async function checkPromises(world) {
  const { record } = world;
  for (const chat of record.chats) {
    checkEvents(record, chat);
    for (const prompt of chat.prompts) checkTurn(record, prompt);
    if (!chat.isErased) await checkLog(world, chat);
  }
  const { items } = await world.call(({ chats }) => chats.list({ limit: 200 }));
  const strays = items.filter(({ id }) => !record.chats.some((chat) => chat.id === id && !chat.isTrashed));
  if (strays.length > record.mostStrays) record.fault("A chat appeared that nobody asked for");
}

function checkEvents(record, { name, events, prompts, isErased }) {
  if (events.some(({ id }, index) => id !== index + 1)) record.fault(`The events of ${name} have a gap or a repeat`);
  const known = new Set(prompts.map(({ turnId }) => turnId));
  if (events.some(({ turn }) => turn && !known.has(turn.id))) record.fault(`${name} has a turn that nobody sent`);
  for (const { text, turnId } of prompts) {
    const ends = events.filter(({ turn }) => turn?.id === turnId && turn.continuity).length;
    if (ends > 1 || (ends === 0 && !isErased)) record.fault(`${text} has ${ends} observations`);
  }
}

function checkTurn(record, prompt) {
  const turn = record.turnOf(prompt);
  const expected = [...linesOf(record, prompt.before), { role: "user", text: prompt.text }];
  for (const { lines } of prompt.requests) same(record, `For ${prompt.text} the model saw`, lines, expected);
  if (!turn?.continuity) return;
  const { status, continuity } = turn;
  if (prompt.requests.length > continuity.attempts) record.fault(`${prompt.text} was sent more often than it says`);
  if (status === "done" && !turn.reply.includes(prompt.text.toLowerCase()))
    record.fault(`${prompt.text} lacks its reply`);
  if (continuity.attempts > 0 && !isTrueCause(record, prompt))
    record.fault(`${prompt.text} says ${continuity.kind}/${continuity.reason}, which is not what happened`);
}

async function checkLog(world, chat) {
  const { items } = await world.call(({ chats }) => chats.messages(chat.id, { limit: 200 }));
  const lines = items.map(({ role, blocks }) => ({ role, text: textOf(blocks) }));
  same(world.record, `The log of ${chat.name} holds`, lines, linesOf(world.record, chat.branch));
}

/** A prompt that was cancelled in the queue is no part of the history. Any other is there once, with what it got. */
function linesOf(record, prompts) {
  return prompts.flatMap((prompt) => {
    const { startedAt, reply } = record.turnOf(prompt) ?? {};
    if (typeof startedAt !== "string") return [];
    return [{ role: "user", text: prompt.text }, ...(reply ? [{ role: "assistant", text: reply }] : [])];
  });
}

function same(record, what, actual, expected) {
  const shown = (lines) => JSON.stringify(lines.map(({ text }) => text));
  if (!isDeepStrictEqual(actual, expected)) record.fault(`${what} ${shown(actual)}, not ${shown(expected)}`);
}
