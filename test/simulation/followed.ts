import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { limits } from "../../src/chat/limits.ts";
import { chatsOfFile, checkUntouched, linesOfChat, pathTo } from "./followed-checks.ts";

/** Stands in for the system's watcher, whose timing no seed decides. The run tells `life.listener` of each change. */
export const watcherOf = (life) => (listener) => ({
  async add(path) {
    life.listener = listener;
    listener.changed(path);
  },
  async close() {
    life.listener = null;
  },
});

/** What another program does to its session files, and what the user does to their chats meanwhile. */
export function followedSteps(world, steps) {
  const { chance, record, files } = world;
  const call = (request) => world.call(request);
  const withFile = (step) => async () =>
    step(chance.pick(files.filter(({ isDeleted }) => !isDeleted)) ?? (await newFile()));
  const withChat = (step) => async () => {
    const file = chance.pick(files.filter(({ isErased }) => !isErased)) ?? (await newFile());
    if ((await chatsOfFile(world, file)).length === 0) await delay(700);
    const [chat] = await chatsOfFile(world, file);
    if (chat) await step(file, chat);
  };

  async function newFile() {
    await call(({ following }) => following.set({ enabled: true }));
    const [name, sessionId] = [`S${files.length + 1}`, randomUUID()];
    const [folder, path] = [name, `.claude/projects/${name}/${sessionId}.jsonl`].map((it) => join(world.folder, it));
    for (const each of [folder, dirname(path)]) mkdirSync(each, { recursive: true });
    // `records` has all that was ever typed, and `held` those that the file holds, or will once it is written out.
    const file = { name, sessionId, folder, path, records: [], held: [], sends: [], text: "", changedAt: 0 };
    files.push(file);
    record.mostStrays++;
    type(file, null);
    return file;
  }

  /** Adds a prompt and its reply. The file may get only the prompt, or break off in either line. */
  function type(file, parent, least = 0.5) {
    const text = `${file.name} typed ${file.records.length / 2 + 1}`;
    const prompt = recordOf(file, parent, "user", text);
    const reply = recordOf(file, prompt, "assistant", `Reply to ${text}`);
    const lines = chance.pick([2, 2, 2, 2, 1.5, 1, least]);
    const start = textOf(file.held).length;
    for (const list of [file.records, file.held]) list.push(prompt, reply);
    record.note(`${text} after ${parent?.text ?? "nothing"}: ${lines} lines`, null);
    if (lines % 1 > 0) record.met.add("followed, half a line");
    write(file, start + prompt.line.length * Math.min(lines, 1) + reply.line.length * Math.max(lines - 1, 0));
  }

  function write(file, length = Infinity) {
    const text = textOf(file.held).slice(0, length);
    if (text === file.text) return;
    checkUntouched(record, file);
    if (text.startsWith(file.text)) writeFileSync(file.path, text.slice(file.text.length), { flag: "a" });
    else writeFileSync(file.path, text);
    Object.assign(file, { text, changedAt: Math.max(Date.now(), file.changedAt + 1) });
    utimesSync(file.path, new Date(file.changedAt), new Date(file.changedAt));
    for (const each of file.held) if (text.includes(each.line)) each.writtenAt ??= Date.now();
    report(file);
  }

  function report({ path }) {
    const { life } = world;
    setTimeout(() => life?.isOver || life?.listener?.changed(path), chance.pick([0, 0, 20, 400, 3000]));
  }

  /** What leaves the file before it was read is lost. What the chat shows by then must stay. */
  async function noteShown(file) {
    const [chat] = await chatsOfFile(world, file);
    const shown = chat ? (await linesOfChat(world, chat)).map(({ text }) => text) : [];
    for (const each of file.records) each.wasShown ||= shown.includes(each.text);
  }

  const anyReply = ({ held }) => chance.pick(held.filter(({ role }) => role === "assistant"));

  return {
    growFile: withFile(async (file) => {
      if (files.length < 3 && chance.oneIn(8)) await newFile();
      else if (file.text === textOf(file.held)) type(file, file.held.at(-1));
      else {
        record.note(`${file.name} is written out`, null);
        write(file);
      }
      await delay(chance.pick([0, 0, 150, 300]));
    }),

    /** A program goes back by adding a branch, or by writing its file anew. */
    rewindFile: withFile(async (file) => {
      const parent = anyReply(file);
      if (chance.oneIn(2)) return type(file, parent);
      await noteShown(file);
      record.note(`${file.name} is cut short`, null);
      file.held = pathTo(parent);
      type(file, parent, 1);
    }),

    deleteFile: withFile(async (file) => {
      await noteShown(file);
      record.note(`${file.name} is deleted`, null);
      checkUntouched(record, file);
      rmSync(file.path);
      Object.assign(file, { isDeleted: true, held: [], text: "" });
      report(file);
    }),

    sendToFollowed: withChat(async (file, chat) => {
      await call(({ projects }) => projects.change(chat.projectId, { trusted: true }));
      // The prompt is then ahead of the watcher's notice.
      if (file.sends.length === 0 && !file.isDeleted && chance.oneIn(2)) type(file, file.held.at(-1));
      const [text, spoiled] = [`${file.name} sent ${file.sends.length + 1}`, record.spoiledCommits];
      const newest = file.held.findLast(({ writtenAt }) => writtenAt);
      const shown = await linesOfChat(world, chat);
      const sent = { text, requests: [], wasBehind: shown.at(-1)?.text !== newest?.text };
      file.sends.push(sent);
      record.note(`send ${text}`, null);
      sent.turnId = (await call((server) => server.send(chat.id, { text }, text))).id;
      // What could not be stored before the prompt becomes a branch.
      if (chat.followed && spoiled === record.spoiledCommits) sent.newest = newest;
    }),

    eraseFollowed: withChat(async (file, chat) => {
      record.note(`the chat of ${file.name} is erased`, null);
      await call(({ chats }) => chats.trash(chat.id));
      await steps.wait();
      await steps.emptyTrash();
      file.isErased = true;
      if (!file.isDeleted) type(file, file.held.at(-1));
    }),

    /** Few of the spoiled commits would be the one that marks a chat as quiet. */
    async spoilQuietMark() {
      const quietAt = Math.max(...files.map(({ changedAt }) => changedAt)) + limits.followedQuietMs;
      await delay(Math.max(0, quietAt - Date.now() - 1));
      world.faults.set(world.commits + 1, "fails");
      await delay(50);
    },

    /** A server that is down starts, and has the time to read them. */
    async writeOutFiles() {
      for (const file of files) write(file);
      await call(() => delay(5000));
    },
  };
}

const textOf = (records) => records.map(({ line }) => line).join("");

/** A record as Claude Code writes it. */
function recordOf({ sessionId, folder }, parent, role, text) {
  const message = { role, content: role === "user" ? text : [{ type: "text", text }] };
  const [uuid, timestamp] = [randomUUID(), new Date().toISOString()];
  const fields = { parentUuid: parent?.uuid ?? null, sessionId, cwd: folder, type: role, uuid, timestamp, message };
  return { role, text, uuid, parent, line: `${JSON.stringify(fields)}\n` };
}

/** Gives nothing for a prompt that was not sent to a followed chat. */
export function answerFollowed({ chance, record, files, isCalm }, lines) {
  const sent = files.flatMap(({ sends }) => sends).find(({ text }) => text === lines.at(-1).text);
  if (!sent) return undefined;
  sent.requests.push(lines);
  const dies = !isCalm && chance.oneIn(8);
  record.note(`the model ${dies ? "breaks off" : "replies"} for ${sent.text}`, null);
  return { chunks: ["Re ", "ply ", "to ", sent.text], dies };
}
