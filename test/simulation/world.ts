import { setMaxListeners } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import deferred from "p-defer";
import { isTransient } from "../../src/store/trouble.ts";
import { pool, startServer } from "./server.ts";

const crashed = Symbol("crashed");

/** The machine, the models and a client. It does the harm, and writes what really happened into the record. */
export class World {
  disk = new Map();
  sessions = new Set();
  commits = 0;
  /** What becomes of the commits with these numbers. */
  faults = new Map();
  isCalm = false;
  life = null;

  constructor({ chance, record, database, folder }) {
    Object.assign(this, { chance, record, database, folder });
  }

  /** Asks until the server has answered, as a client does, and starts the server whenever it is down. */
  async call(request) {
    for (;;) {
      const life = this.life ?? this.start();
      const answer = await Promise.race([life.server.then(request), life.ended.promise]).catch((error) => {
        if (!isTransient(error)) throw error;
        return delay(50, crashed);
      });
      if (answer !== crashed) return answer;
    }
  }

  start() {
    const life = { ended: deferred<void>(), isOver: false, following: new AbortController() };
    setMaxListeners(0, life.following.signal);
    this.life = life;
    const crash = () => this.life === life && this.crash();
    const store = this.database.open({ atCommit: () => this.atCommit(), crash, hasCrashed: () => life.isOver });
    const unlessOver =
      (listener) =>
      (...args) =>
        life.isOver ? {} : listener(...args);
    const error = unlessOver(({ err }, message) => isTransient(err) || this.record.fault(message, err));
    life.server = startServer(store, {
      folder: this.folder,
      log: { info() {}, error },
      disk: this.disk,
      model: unlessOver((request) => this.answer(request)),
      watch: unlessOver((what, session) => this.watch(what, session)),
    }).catch((error) => {
      if (!isTransient(error)) throw error;
      this.end(life);
      return new Promise(() => {});
    });
    for (const chat of this.record.chats) if (!chat.isErased) this.follow(chat);
    return life;
  }

  /** Resumes where the last server's stream ended. */
  follow(chat) {
    const { life } = this;
    const gather = async ({ chats }) => {
      for await (const event of chats.follow(chat.id, chat.events.at(-1)?.id ?? 0, life.following.signal))
        if ("id" in event && !life.isOver) chat.events.push(event);
    };
    const isExpected = (error) => life.isOver || error.kind === "not_found";
    life?.server.then(gather).catch((error) => isExpected(error) || this.record.fault("following", error));
  }

  crash() {
    if (!this.life) return;
    this.record.note("crash", null, ["server_restarted"]);
    this.end(this.life);
  }

  async shutDown() {
    const { life } = this;
    if (!life) return;
    // A shutdown that cannot be written down looks like a crash afterwards.
    life.isClosing = true;
    await this.record.during("shutdown", null, ["session_shutdown"], () =>
      Promise.race([life.server.then((server) => server.close()), life.ended.promise]),
    );
    this.end(life);
  }

  end(life) {
    life.isOver = true;
    life.following.abort();
    life.ended.resolve(crashed);
    if (this.life !== life) return;
    for (const session of this.sessions) session.isOver = true;
    this.sessions.clear();
    this.database.hangUp();
    this.life = null;
  }

  atCommit() {
    const fault = this.faults.get(++this.commits);
    if (fault === "fails") this.record.note("a write fails", null, this.life.isClosing ? ["server_restarted"] : []);
    return fault;
  }

  answer({ session, lines }) {
    const prompt = this.record.noteRequest(session, lines);
    const chunks = ["Re ", "ply ", "to ", prompt.text.toLowerCase()];
    const odds = { replies: 22, limit: 2, stall: 1, breaks: 1, dies: 1, stillborn: 1, deaf: 1 };
    const course = this.isCalm ? "replies" : this.chance.weighted(odds);
    const [answer, ...reasons] = {
      replies: [{ chunks }],
      limit: [{ failure: { kind: "limit", detail: "", retryAfterMs: 3000 } }, "query_failed"],
      stall: [{ stalls: true }, "timeout_retry"],
      breaks: [{ chunks: chunks.slice(0, 2), failure: { kind: "connection", detail: "" } }, "query_failed"],
      dies: [{ chunks: chunks.slice(0, 3), dies: "later" }, "query_failed"],
      stillborn: [{ dies: "at once" }, "query_failed"],
      deaf: [{ chunks: [...chunks, ..." and on and on and on"], ignoresStop: true }, "abort_timeout"],
    }[course];
    this.record.note(`${session.runtime} gets ${prompt.text}: ${course}`, prompt.chat, reasons, session.runtime);
    return answer;
  }

  watch(what, session) {
    if (what === "opened") this.sessions.add(session);
    if (what === "confirmed") this.record.noteConfirmed(session);
    if (what === "ended") session.idleSince = Date.now();
    if (what !== "closed") return;
    const processes = [...this.sessions].filter(({ runtime }) => runtime === "near").length;
    const reasons = [
      Date.now() - session.idleSince >= pool.idleMs && "idle_ttl",
      // A seat may also be taken by a chat whose agent is yet to open.
      session.runtime === "near" && processes > 0 && this.record.chats.length > pool.capacity && "capacity",
    ];
    this.sessions.delete(session);
    if (session.chat) this.record.note("closed", session.chat, reasons.filter(Boolean), session.runtime);
  }
}
