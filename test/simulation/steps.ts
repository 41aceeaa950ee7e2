import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { featureSteps } from "./features.ts";
import { followedSteps } from "./followed.ts";
import { models, pool } from "./server.ts";

/** How often each step is drawn, beside those of the run's features. */
export const weights = {
  ...{ send: 16, resend: 2, wait: 12, stop: 3, switchModel: 2, newChat: 2, fork: 2, rewind: 2, retry: 1 },
  ...{ trash: 1, restore: 1, emptyTrash: 1, promote: 1, importChat: 1, undoImport: 1 },
  ...{ idle: 1, loseTranscripts: 1, killAgent: 1, crash: 1, shutDown: 1, spoilCommit: 5 },
};

/** What users and machines do. Each step tells the record what it has made true. */
export function stepsOf(world) {
  const { chance, record } = world;
  const call = (request) => world.call(request);
  const imports = [];
  const living = () => record.chats.filter(({ isTrashed }) => !isTrashed);
  /** Each step takes a chat of its own choice, unless it is given one. */
  const withChat =
    (step) =>
    async (chat, ...rest) =>
      step(chat ?? chance.pick(living()) ?? (await steps.newChat()), ...rest);
  const outsideTerminal = (step) =>
    withChat(async (chat) => {
      await steps.closeTerminal(chat);
      return step(chat);
    });
  const ranIn = (chat) => record.branchOf(chat).filter(({ endedAt }) => endedAt);
  const newFolder = () => mkdirSync(join(world.folder, `folder-${record.facts.length}`), { recursive: true });
  const send = (prompt) => (server) => server.send(prompt.chat.id, prompt.request, prompt.key);

  async function addChat(make, facts) {
    let tries = 0;
    const { id } = await call((server) => {
      tries++;
      return make(server);
    });
    record.mostStrays += tries - 1;
    const chat = record.addChat(id, facts);
    record.note(facts.origin ?? "new", chat);
    world.follow(chat);
    chat.folders.push(await folderOf(chat));
    return chat;
  }

  function folderOf({ id }) {
    return call(async ({ chats, projects }) => (await projects.get((await chats.get(id)).projectId)).path);
  }

  /** A point on the branch, and the turns that come before it. */
  function pointIn(chat) {
    const turn = chance.pick([undefined, ...ranIn(chat)]);
    const branch = record.branchOf(chat);
    return {
      kept: branch.slice(0, branch.indexOf(turn) + 1),
      point: turn ? { afterTurn: turn.id } : { afterEntry: null },
    };
  }

  async function moveHead(chat, what, kept, request) {
    const move = { reason: "branch_diverged", order: record.facts.length };
    const result = await record.during(what, chat, ["branch_diverged", "tainted_abort"], () => call(request));
    chat.moves.push({ ...move, settled: record.facts.length });
    await world.caughtUp([chat]);
    chat.branches.push({ since: chat.events.findLast(({ type }) => type === "rewound").id, kept });
    return result;
  }

  const steps = {
    async newProject() {
      const settings = { path: newFolder() ?? world.folder, driveMode: chance.oneIn(3) ? "batch" : "session" };
      const project = await call(({ projects }) => projects.create({ ...settings, waitForLimits: chance.oneIn(2) }));
      world.projects = [...(world.projects ?? []), project];
      return project;
    },
    async newChat(project = undefined) {
      if (!project && (!world.projects || chance.oneIn(3))) await steps.newProject();
      const { id, driveMode } = project ?? chance.pick(world.projects);
      return addChat(({ chats }) => chats.create(id), { isBatch: driveMode === "batch" });
    },
    send: withChat(async (chat, options = { model: chance.oneIn(5) ? chance.pick(models) : undefined }) => {
      const prompt = record.addPrompt(chat, options.steer ? "steering" : "plain");
      Object.assign(prompt, { key: prompt.text, request: { text: prompt.text, ...options } });
      record.note(`${options.steer ? "steer with" : "send"} ${prompt.text}`, chat);
      const copies = await Promise.all(Array.from({ length: chance.oneIn(5) ? 2 : 1 }, () => call(send(prompt))));
      if (copies.at(-1).id !== copies[0].id && !options.steer)
        record.fault(`Two copies of ${prompt.text} started two turns`);
      record.accept(prompt, copies[0]);
      return prompt;
    }),
    resend: withChat(async (chat) => {
      const prompt = chance.pick(chat.prompts.filter(({ request }) => request));
      const turn = prompt && (await call(send(prompt)));
      if (prompt?.kind === "plain" && turn.id !== prompt.turnId) record.fault(`${prompt.text} started twice`);
    }),
    wait: () => delay(chance.pick([0, 50, 150, 300, 700, 700, 3000])),
    idle: () => delay(pool.idleMs + 5000),
    stop: withChat((chat) =>
      record.during("stop", chat, ["tainted_abort"], () => call(({ chats }) => chats.stop(chat.id))),
    ),
    switchModel: withChat((chat) => call(({ chats }) => chats.change(chat.id, { model: chance.pick(models) }))),
    fork: withChat((parent) => {
      const { kept, point } = pointIn(parent);
      return addChat(({ chats }) => chats.fork(parent.id, point), { ...parent, kept, origin: "fork" });
    }),
    rewind: outsideTerminal(async (chat) => {
      const { kept, point } = pointIn(chat);
      await moveHead(chat, `rewind to ${kept.length} turns`, kept, ({ chats }) => chats.rewind(chat.id, point));
    }),
    retry: outsideTerminal(async (chat) => {
      const old = chance.pick(ranIn(chat).filter(({ prompts }) => prompts.length === 1));
      if (!old) return;
      const [prompt, branch] = [record.addPrompt(chat), record.branchOf(chat)];
      const edit = ({ chats }) => chats.retry(chat.id, { turn: old.id, text: prompt.text }, prompt.text);
      const kept = branch.slice(0, branch.indexOf(old));
      record.accept(prompt, await moveHead(chat, `edit ${old.prompts[0].text} to ${prompt.text}`, kept, edit));
    }),
    trash: outsideTerminal(async (chat) => {
      await record.during("trash", chat, ["session_shutdown"], () => call(({ chats }) => chats.trash(chat.id)));
      chat.isTrashed = true;
    }),
    async restore() {
      const chat = chance.pick(record.chats.filter(({ isTrashed, isErased }) => isTrashed && !isErased));
      if (!chat) return;
      chat.isTrashed = false;
      await record.during("restore", chat, [], () => call(({ chats }) => chats.restore(chat.id)));
    },
    async emptyTrash() {
      await world.caughtUp();
      await record.during("empty the trash", null, [], () => call((server) => server.emptyTrash()));
      for (const chat of record.chats) chat.isErased ||= chat.isTrashed;
    },
    promote: outsideTerminal(async (chat) => {
      const promotion = { name: "Promoted", path: newFolder() ?? world.folder };
      chat.folders.push(promotion.path);
      await record.during("promote", chat, ["folder_changed"], () =>
        call(({ chats }) => chats.promote(chat.id, promotion)),
      );
    }),
    async importChat() {
      const old = { prompts: [{ text: `Old ${record.facts.length}` }], reply: "Old reply" };
      const path = writeTranscript(newFolder() ?? world.folder, old);
      record.note("import", null);
      for (let found = null; !found; ) {
        const { id } = await call(({ imports }) => imports.start({ path }));
        await call(({ imports }) => imports.get(id, 60));
        const { items } = await call(({ imports }) => imports.list({ limit: 200 }));
        const reports = await Promise.all(items.map((each) => call(({ imports }) => imports.get(each.id))));
        found = reports.find(({ chats }) => chats[0]?.file === path);
        if (!found) continue;
        const chat = await addChat(async () => found.chats[0], { kept: [old], origin: "imported" });
        // Each turn in an untrusted folder looks through it on the real disk, whose timing no seed decides.
        const { projectId } = await call(({ chats }) => chats.get(chat.id));
        await call(({ projects }) => projects.change(projectId, { trusted: true }));
        imports.push({ id: found.id, chat });
      }
    },
    async undoImport() {
      const { id, chat } = imports.pop() ?? {};
      if (!id) return;
      await steps.closeTerminal(chat);
      const { kept } = await record.during("undo its import", chat, [], () => call(({ imports }) => imports.undo(id)));
      if (chat.isErased || kept.some((each) => each.id === chat.id)) return;
      if (chat.prompts.length > 0) record.fault(`${chat.name} was continued, and the undo did not keep it`);
      Object.assign(chat, { isTrashed: true, isErased: true });
    },
    async loseTranscripts() {
      record.note("transcripts are lost", null, ["transcript_missing"]);
      world.disk.clear();
    },
    async killAgent() {
      const session = chance.pick([...world.sessions]);
      if (session?.chat) record.note("its agent is killed", session.chat, ["query_failed"], session.runtime);
      session?.die();
    },
    crash: async () => world.crash(),
    shutDown: () => world.shutDown(),
    async spoilCommit() {
      const fault = chance.pick(["fails", "crashes before", "crashes after"]);
      const first = world.commits + 1 + chance.below(10);
      const count = fault === "fails" && chance.oneIn(3) ? 4 : 1;
      for (let each = 0; each < count; each++) world.faults.set(first + each, fault);
    },
  };
  return Object.assign(steps, featureSteps(world, steps, withChat), followedSteps(world, steps));
}

function writeTranscript(folder, { prompts: [{ text }], reply: words }) {
  const [sessionId, question, answer] = [randomUUID(), `${text} question`, `${text} answer`];
  const shared = { sessionId, cwd: folder, timestamp: "2029-01-01T00:00:00.000Z" };
  const reply = { role: "assistant", content: [{ type: "text", text: words }] };
  const records = [
    { ...shared, type: "user", uuid: question, parentUuid: null, message: { role: "user", content: text } },
    { ...shared, type: "assistant", uuid: answer, parentUuid: question, message: reply },
  ];
  const path = join(folder, `${text}.jsonl`);
  writeFileSync(path, records.map((each) => `${JSON.stringify(each)}\n`).join(""));
  return path;
}
