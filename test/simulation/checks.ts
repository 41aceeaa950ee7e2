import { isDeepStrictEqual } from "node:util";
import { limits } from "../../src/chat/limits.ts";
import { textOf } from "../../src/chat/message.ts";
import { isTrueCause } from "./causes.ts";

/** Holds a finished run against the promises, and notes each breach in the record. */
export async function checkPromises(world) {
  const { record } = world;
  for (const chat of record.chats) {
    checkEvents(record, chat);
    checkOrder(record, chat);
    checkApprovals(record, chat);
    for (const prompt of chat.prompts) checkPrompt(record, prompt);
    for (const turn of chat.turns.values()) checkEnding(record, turn);
    if (!chat.isErased) await checkLog(world, chat);
  }
  for (const wake of record.wakes) checkWake(record, wake);
  const { items } = await world.call(({ chats }) => chats.list({ limit: 200 }));
  const strays = items.filter(({ id }) => !record.chats.some((chat) => chat.id === id && !chat.isTrashed));
  if (strays.length > record.mostStrays) record.fault("A chat appeared that nobody asked for");
}

function checkEvents(record, chat) {
  const { name, events, prompts, isErased } = chat;
  if (events.some(({ id }, index) => id !== index + 1)) record.fault(`The events of ${name} have a gap or a repeat`);
  const turns = [...chat.turns.values()];
  const held = turns.flatMap((turn) => turn.prompts.map(({ text }) => text));
  const sent = prompts.map(({ text }) => text);
  if (!isDeepStrictEqual(held.toSorted(), sent.toSorted()))
    record.fault(`The turns of ${name} hold ${held}, not ${sent}`);
  if (turns.filter((turn) => turn.prompts.length === 0).length > (chat.wakings ?? 0))
    record.fault(`${name} has a turn that nobody started`);
  for (const { id, prompts } of turns) {
    const ends = events.filter(({ turn }) => turn?.id === id && turn.continuity).length;
    const expected = record.prompts.get(prompts[0]?.text)?.kind === "terminal" ? 0 : 1;
    if (ends > expected || (ends < expected && !isErased))
      record.fault(`${prompts[0]?.text ?? "An agent's own turn"} has ${ends} observations`);
  }
}

/** Turns run one at a time, in the order in which they were sent, and a held one only once it is released. */
function checkOrder(record, chat) {
  const started = record.turnsOf(chat).filter(({ startedAt }) => startedAt);
  if (started.some((turn, index) => turn.startedAt < started[index - 1]?.endedAt))
    record.fault(`Two turns of ${chat.name} ran at once`);
  const inLine = chat.prompts.filter(({ kind }) => kind === "plain").map((prompt) => record.turnOf(prompt));
  const places = inLine.filter((turn) => turn?.startedAt && !turn.releasedAt).map(({ place }) => place);
  if (places.some((place, index) => place < places[index - 1])) record.fault(`A turn of ${chat.name} jumped the queue`);
  for (const { id, turn } of chat.events.filter((event) => event.turn?.held && !event.turn.startedAt)) {
    const { startedAt, releasedAt = Infinity } = chat.turns.get(turn.id);
    if (startedAt && Date.parse(startedAt) < releasedAt)
      record.fault(`${chat.name} ran the turn that event ${id} held`);
  }
}

function checkPrompt(record, prompt) {
  const { chat, text, requests } = prompt;
  const turn = record.turnOf(prompt);
  if (!turn) return;
  if (prompt.kind === "plain" && turn.id !== prompt.turnId) record.fault(`${text} has changed its turn`);
  if (turn.startedAt && chat.branches.findLast(({ since }) => since < turn.place) !== prompt.branch)
    record.fault(`${text} ran on another branch than it was sent to`);
  const expected = [...linesOf(record.branchOf(chat, turn.place)), { role: "user", text }];
  for (const { lines } of requests) same(record, `For ${text} the model saw`, lines, expected);
  if (prompt.joined) checkSteering(record, prompt);
  if (prompt.kind !== "plain" && turn.status === "done")
    record.met.add(
      `${prompt.kind}, ${turn.prompts[0].text === text ? (prompt.joined ? "too late" : "own turn") : "taken in"}`,
    );
  if (requests.some(({ session }) => session?.start.promptId === "" && !session.start.goesOn))
    record.met.add("started ahead");
  if (turn.status === "done" && requests.at(-1)?.session?.start.goesOn) record.met.add("went on from the log");
  if (!turn.continuity || turn.prompts[0].text !== text) return;
  const { status, continuity } = turn;
  if (requests.length > continuity.attempts) record.fault(`${text} was sent more often than it says`);
  if (status === "done") {
    if (!turn.reply.includes(text.toLowerCase())) record.fault(`${text} lacks its reply`);
    const { model, account } = requests.at(-1) ?? {};
    if (model !== turn.model || account !== continuity.account)
      record.fault(`${text} says ${turn.model} on ${continuity.account}, and ran as ${model} on ${account}`);
    const steering = turn.prompts.slice(1).map((each) => each.text);
    const taken = requests.at(-1)?.course.taken;
    if (!isDeepStrictEqual(steering, taken))
      record.fault(`${text} lists [${steering}], and its agent took in [${taken}]`);
  }
  if (continuity.attempts > 0 && !isTrueCause(record, prompt))
    record.fault(`${text} says ${continuity.kind}/${continuity.reason}, which is not what happened`);
}

/** An agent that was at work when a prompt joined its turn, and went on to its end, was offered that prompt once. */
function checkSteering(record, { text, joined: { course, at } }) {
  const offers = course.offered.filter((each) => each.text === text).length;
  if (offers > 1 || (offers === 0 && course.outcome?.status === "done" && course.endedAt > at))
    record.fault(`${text} was offered to the running agent ${offers} times`);
}

/** Nothing cuts a turn short but what the user or the machine did to it. A move, or another chat's turn, does not. */
function checkEnding(record, { chat, status, createdAt, endedAt, prompts, origin }) {
  if (status !== "stopped" && status !== "interrupted") return;
  // An agent's own turn is stored late if the writes before it have to be tried again.
  const beganAt = Date.parse(createdAt) - (origin === "agent" ? 3 * limits.storeRetryMs : 0);
  const isCause = (fact) =>
    (fact.chat ?? chat) === chat &&
    /^(stop|rewind|edit|trash|promote|undo|open a terminal|crash|shutdown|a write fails|its agent is killed)|: (dies|stillborn)$/.test(
      fact.what,
    ) &&
    fact.to >= beganAt &&
    fact.from <= Date.parse(endedAt);
  if (!record.facts.some(isCause))
    record.fault(`${prompts[0]?.text ?? "An agent's own turn"} was ${status} for no reason`);
}

function checkWake(record, { chat, lines, at, reply }) {
  const turn = record.turnsOf(chat).findLast(({ startedAt }) => startedAt && Date.parse(startedAt) <= at);
  if (turn?.origin !== "agent") return record.fault(`The agent of ${chat.name} woke, and got no turn`);
  record.met.add(`woke, ${turn.status}`);
  same(record, `On waking, the model of ${chat.name} saw`, lines, linesOf(record.branchOf(chat, turn.place)));
  if (turn.status === "done" && turn.reply !== reply)
    record.fault(`An agent's own turn in ${chat.name} lacks its reply`);
}

/** Each request is settled once, as the user said, and its agent hears just that. */
function checkApprovals(record, chat) {
  for (const ask of [...record.asks.values()].filter(({ session }) => session.chat === chat)) {
    const events = chat.events.filter(({ approval }) => approval?.request.callId === ask.callId);
    const course = events.map(({ approval }) => approval.status).join();
    const fault = (what) => record.fault(`A request in ${chat.name} (${course}) ${what}`);
    if (!/^(pending,(answered|withdrawn))?$/.test(course) && !chat.isErased) fault("was not settled once");
    const { answer = null, turnId } = events.at(-1)?.approval ?? {};
    if (course) record.met.add(`${ask.isBackground ? "background " : ""}approval, ${answer?.decision ?? "withdrawn"}`);
    if (answer && !isDeepStrictEqual(answer, ask.given)) fault("holds an answer that nobody gave");
    if (ask.answer && ask.answer.decision !== "deny" && !answer) fault("was allowed by nobody");
    if (ask.wasAwaited && !isDeepStrictEqual(ask.answer, answer)) fault("was answered, and its agent heard otherwise");
    if (ask.answer && !answer && ask.wasWanted && course) fault("was withdrawn while its agent waited");
    const end = chat.events.find(({ turn }) => turn && turn.id === turnId && turn.endedAt);
    if (!ask.isBackground && end?.turn.status === "stopped" && end.id < events.at(-1).id) fault("outlasted its turn");
  }
}

async function checkLog(world, chat) {
  const { items } = await world.call(({ chats }) => chats.messages(chat.id, { limit: 200 }));
  const lines = items.flatMap(({ role, blocks }) => (role === "notice" ? [] : { role, text: textOf(blocks) }));
  same(world.record, `The log of ${chat.name} holds`, lines, linesOf(world.record.branchOf(chat)));
}

export function linesOf(turns) {
  return turns.flatMap(({ prompts, reply }) => [
    ...prompts.map(({ text }) => ({ role: "user", text })),
    ...(reply ? [{ role: "assistant", text: reply }] : []),
  ]);
}

export function same(record, what, actual, expected) {
  const shown = (lines) => JSON.stringify(lines.map(({ text }) => text));
  if (!isDeepStrictEqual(actual, expected)) record.fault(`${what} ${shown(actual)}, not ${shown(expected)}`);
}
