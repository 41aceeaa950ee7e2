import { pool } from "./server.ts";

const isProcess = ({ runtime, start }) => runtime === "near" && !start.onlyRefreshes;

/** Hears of each session's life, and holds it against the pool's rules. */
export function watchSession(world, what, session, ask) {
  const { record, sessions } = world;
  if (what === "opened") {
    sessions.add(session);
    const processes = [...sessions].filter((each) => isProcess(each) && !each.isOver).length;
    if (processes > pool.capacity) record.fault(`${processes} processes ran in a pool of ${pool.capacity}`);
  }
  if (what === "confirmed") record.noteConfirmed(session);
  if (what === "ended") session.idleSince = Date.now();
  if (what === "refreshes") record.met.add(session.start.onlyRefreshes ? "refreshed, closed" : "refreshed, live");
  if (what === "retries") record.met.add("retried in mid-turn");
  if (what === "woke") session.chat.wakings = (session.chat.wakings ?? 0) + 1;
  if (what === "asks") record.asks.set(ask.callId, Object.assign(ask, { life: world.life }));
  if (what === "closed") noteClose(world, session);
}

function noteClose({ record, sessions, disk, life }, session) {
  const { chat, runtime, start, turn, task } = session;
  sessions.delete(session);
  if (start.promptId === "" && session.turns === 0 && !start.bound.confirmed) {
    if (!start.onlyRefreshes) record.met.add("started ahead in vain");
    const isLeft = () => !life.isOver && disk.has(start.bound.sessionId);
    setTimeout(() => isLeft() && record.fault("An agent that was started ahead in vain left its transcript"), 1000);
  }
  if (!chat) return;
  const isBusy = turn?.prompt || task?.kind === "agent";
  const reasons = [
    Date.now() - session.idleSince >= pool.idleMs && "idle_ttl",
    // A seat may also be taken by a chat whose agent is yet to open.
    isProcess(session) && record.chats.length + record.mostStrays > pool.capacity && "capacity",
  ];
  record.note("closed", chat, isBusy ? [] : reasons.filter(Boolean), runtime);
}
