import { setTimeout as delay } from "node:timers/promises";
import { callAsHost } from "./hosts.ts";
import { pool } from "./server.ts";

/** The features of which a run draws some, and how often each of their steps is drawn. */
export const featureWeights = {
  steering: { steer: 10 },
  approvals: { answer: 8 },
  prepare: { prepare: 7 },
  eviction: { crowd: 2, idle: 2 },
  background: { wait: 16 },
  moves: { move: 5 },
  terminal: { openTerminal: 3, leaveTerminal: 1 },
  hosts: { host: 9 },
  queue: { hold: 2, release: 2, editQueued: 3 },
  permissions: { changePermissions: 4 },
  followed: { growFile: 14, rewindFile: 3, deleteFile: 1, sendToFollowed: 5, eraseFollowed: 1 },
};

export function featureSteps(world, steps, withChat) {
  const { chance, record } = world;
  const call = (request) => world.call(request);
  const atWork = () => [...world.sessions].filter(({ chat, turn, isOver }) => chat && turn && !isOver);
  /** Most of these steps matter only in mid-turn. */
  const withBusyChat =
    (step) =>
    (chat, ...rest) =>
      withChat(step)(chat ?? chance.pick(atWork())?.chat, ...rest);
  const queueOf = async ({ id }) => (await call(({ turns }) => turns.list(id, { open: true, limit: 200 }))).items;

  /** Notes the release of a turn, whose events may be yet to come. */
  function noteRelease(chat, id) {
    if (!chat.turns.has(id)) chat.turns.set(id, { chat, id, prompts: [] });
    chat.turns.get(id).releasedAt ??= Date.now();
  }

  return {
    steer: withBusyChat(async (chat) => {
      const course = atWork().find((session) => session.chat === chat)?.turn;
      const spoiled = record.spoiledCommits;
      const prompt = await steps.send(chat, { steer: true });
      const first = record.prompts.get(course?.prompt?.text);
      const hasJoined = first && record.turnOf(first)?.id === prompt.turnId;
      if (hasJoined && spoiled === record.spoiledCommits) prompt.joined = { course, at: Date.now() };
    }),

    /** Gives false if nothing waits for an answer. */
    async answer() {
      const { life, pending } = await call(async ({ approvals }) => ({
        life: world.life,
        pending: await approvals.pending(),
      }));
      const approval = chance.pick(pending);
      if (!approval) return false;
      const ask = record.asks.get(approval.request.callId);
      const { chat } = ask.session;
      if (ask.life !== life) record.fault(`A request in ${chat.name} outlasted its server`);
      const decision = chance.pick(["allow", "allow", "deny"]);
      const note = decision === "allow" && chance.oneIn(2) && record.addPrompt(chat, "note");
      const reason = note ? note.text : decision === "deny" && "Not that";
      ask.given = { decision, ...(reason && { reason }) };
      record.note(`${decision}${note ? ` with ${note.text}` : ""}`, chat);
      await world.attempt(({ approvals }) => approvals.answer(approval.id, ask.given));
      await world.caughtUp([chat]);
      const isAnswered = chat.events.some((event) => event.approval?.id === approval.id && event.approval.answer);
      if (note && isAnswered) record.accept(note);
      setTimeout(() => {
        ask.wasAwaited = isAnswered && !ask.session.isOver && !ask.signal.aborted;
      }, 50);
      return true;
    },

    prepare: withChat(async (chat) => {
      record.note("prepare", chat);
      await call(({ chats }) => chats.prepare(chat.id));
      await delay(chance.pick([0, 0, 50]));
      if (chance.oneIn(2)) await steps.send(chat);
    }),

    async crowd() {
      const living = () => record.chats.filter(({ isTrashed }) => !isTrashed);
      while (living().length <= pool.capacity) await steps.newChat();
      for (const chat of living().slice(-pool.capacity - 1)) await steps.send(chat);
    },

    move: withBusyChat(async (chat, project = undefined) => {
      const { id, path, driveMode } =
        project ??
        (chance.oneIn(2) ? await steps.newProject() : chance.pick(world.projects ?? [await steps.newProject()]));
      chat.folders.push(path);
      chat.isBatch ||= driveMode === "batch";
      await record.during("move", chat, ["folder_changed"], () =>
        call(({ chats }) => chats.move(chat.id, { projectId: id })),
      );
    }),

    openTerminal: withChat(async (chat) => {
      if (chat.terminal) return;
      const open = () => world.attempt(({ chats }) => chats.openTerminal(chat.id, { pid: process.pid }));
      await record.during("open a terminal", chat, ["session_shutdown"], open);
      if (!(await call(({ chats }) => chats.get(chat.id))).inTerminal) return;
      const [sessionId, { lines, turns }] = [...world.copies].at(-1);
      chat.terminal = { sessionId };
      for (let left = chance.below(3); left > 0; left--) {
        const prompt = record.addPrompt(chat, "terminal");
        const asked = { role: "user", text: prompt.text };
        prompt.requests.push({ lines: [...lines, ...turns.flat(), asked] });
        turns.push([asked, { role: "assistant", text: `Typed ${prompt.text.toLowerCase()}` }]);
        record.accept(prompt);
      }
      if (chance.oneIn(2)) await steps.send(chat);
    }),

    leaveTerminal: () => steps.closeTerminal(chance.pick(record.chats.filter(({ terminal }) => terminal))),

    async closeTerminal(chat) {
      if (!chat?.terminal) return;
      const [{ sessionId }, spoiled] = [chat.terminal, record.spoiledCommits];
      chat.terminal = null;
      const close = () => call(({ chats }) => chats.closeTerminal(chat.id));
      await record.during("close the terminal", chat, ["session_shutdown", "imported"], close);
      if (spoiled === record.spoiledCommits && world.copies.has(sessionId)) record.fault("A terminal left its copy");
    },

    host: () => callAsHost(world, steps),

    hold: withBusyChat((chat) =>
      record.during("stop and hold", chat, ["tainted_abort"], () => call(({ chats }) => chats.hold(chat.id))),
    ),

    release: withChat(async (chat) => {
      for (const { id } of (await queueOf(chat)).filter(({ held, status }) => held && status === "queued")) {
        record.note("release a turn", chat);
        noteRelease(chat, id);
        await world.attempt(({ turns }) => turns.release(id));
      }
    }),

    editQueued: withBusyChat(async (chat) => {
      const prompt = await steps.send(chat);
      if (!(await world.attempt(({ turns }) => turns.beginEdit(prompt.turnId)))) return;
      record.note(`reword ${prompt.text}`, chat);
      await delay(chance.pick([0, 700, 3000]));
      prompt.text += "b";
      record.prompts.set(prompt.text, prompt);
      noteRelease(chat, prompt.turnId);
      await world.attempt(({ turns }) => turns.edit(prompt.turnId, { text: prompt.text }));
      record.met.add("edited in the queue");
    }),

    changePermissions: withBusyChat(async (chat) => {
      chat.permissions = chat.permissions === "allow" ? "ask" : "allow";
      const { permissions } = chat;
      record.note(`permissions become ${permissions}`, chat);
      await call(({ chats }) => chats.change(chat.id, { permissions }));
      for (const { settings } of atWork().filter((session) => permissions === "ask" && session.chat === chat)) {
        record.met.add("narrowed in mid-turn");
        if (settings.permissions !== "ask") record.fault(`The agent of ${chat.name} kept its wider permissions`);
      }
    }),
  };
}
