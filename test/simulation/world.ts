import { setMaxListeners } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import deferred from "p-defer";
import { isTransient } from "../../src/store/trouble.ts";
import { answerFollowed, watcherOf } from "./followed.ts";
import { answerHost } from "./hosts.ts";
import { watchSession } from "./lifetimes.ts";
import { startServer } from "./server.ts";

const crashed = Symbol("crashed");

/** The machine, the models and a client. It does the harm, and writes what really happened into the record. */
export class World {
  disk = new Map();
  copies = new Map();
  conversations = [];
  /** The session files of another program. */
  files = [];
  sessions = new Set();
  commits = 0;
  /** What becomes of the commits with these numbers. */
  faults = new Map();
  isCalm = false;
  life = null;

  constructor({ chance, record, database, folder, features, keepsWarm }) {
    Object.assign(this, { chance, record, database, folder, features, keepsWarm });
  }

  /** Asks until the server has answered, as a client does, and starts the server whenever it is down. */
  async call(request) {
    for (;;) {
      const life = this.life ?? this.start();
      const answer = await Promise.race([life.server.then(request), life.ended.promise]).catch((error) => {
        if (!isTransient(error) && !life.isClosing) throw error;
        return delay(50, crashed);
      });
      if (answer !== crashed) return answer;
    }
  }

  /** As `call`, for a request that may come too late. Gives null if it did. */
  attempt(request) {
    return this.call(request).catch((error) => (error.kind === "conflict" ? null : Promise.reject(error)));
  }

  start() {
    const life = { ended: deferred<void>(), isOver: false, following: new AbortController() };
    setMaxListeners(0, life.following.signal);
    this.life = life;
    const crash = () => this.life === life && this.crash();
    const harm = { atCommit: () => this.atCommit(), crash, hasCrashed: () => life.isOver, isCalm: () => this.isCalm };
    const store = this.database.open(harm);
    const unlessOver =
      (listener) =>
      (...args) =>
        life.isOver ? {} : listener(...args);
    const error = unlessOver(({ err }, message) => isTransient(err) || this.record.fault(message, err));
    life.server = startServer(store, {
      folder: this.folder,
      log: { info() {}, error },
      disk: this.disk,
      copies: this.copies,
      keepsWarm: this.keepsWarm,
      newWatcher: this.features.includes("followed") ? watcherOf(life) : undefined,
      model: unlessOver((request) => this.answer(request)),
      watch: unlessOver((...news) => watchSession(this, ...news)),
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
        if ("id" in event && !life.isOver) this.record.hear(chat, event);
    };
    const isExpected = (error) => life.isOver || error.kind === "not_found";
    life?.server.then(gather).catch((error) => isExpected(error) || this.record.fault("following", error));
  }

  /** Waits until the client has every stored event. */
  async caughtUp(chats = this.record.chats) {
    for (const chat of chats.filter(({ isErased }) => !isErased)) {
      const { lastEventId } = await this.call(({ chats }) => chats.get(chat.id));
      while ((chat.events.at(-1)?.id ?? 0) < lastEventId) await this.call(() => delay(10));
    }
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
    if (!life.isOver && this.sessions.size > 0) this.record.fault("An agent outlived the shutdown");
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
    if (fault) this.record.spoiledCommits++;
    // An agent that waits for such a write can miss the time in which it must heed a stop.
    if (fault === "fails")
      this.record.note("a write fails", null, this.life.isClosing ? ["server_restarted"] : ["abort_timeout"]);
    return fault;
  }

  answer({ session, lines }) {
    if (session.start.clientTools) return answerHost(this, session, lines);
    if (session.turn.unprompted) return this.answerWake(session, lines);
    const followed = answerFollowed(this, lines);
    if (followed) return followed;
    const prompt = this.record.noteRequest(session, lines);
    const chunks = ["Re ", "ply ", "to ", prompt.text.toLowerCase()];
    const odds = {
      replies: 22,
      limit: 1,
      longLimit: 1,
      badMinute: 2,
      stall: 1,
      breaks: 1,
      dies: 1,
      stillborn: 1,
      deaf: 1,
    };
    const course = this.isCalm ? "replies" : this.chance.weighted(odds);
    const runsTool = () => this.record.noteToolRun(prompt);
    const overloaded = { chunks: chunks.slice(0, 1), failure: { kind: "overload", detail: "" }, retried: { chunks } };
    const [answer, ...reasons] = {
      replies: [{ chunks, runsTool: prompt.requests.length > 1 && runsTool }],
      limit: [{ failure: { kind: "limit", detail: "", retryAfterMs: 3000 } }, "query_failed", "account_changed"],
      longLimit: [
        { runsTool, failure: { kind: "limit", detail: "", retryAfterMs: 80_000 } },
        ...["query_failed", "account_changed"],
      ],
      badMinute: [
        { runsTool, failure: { kind: "limit", detail: "", retryAfterMs: 2000 }, retried: overloaded },
        ...["query_failed", "account_changed"],
      ],
      stall: [{ stalls: true }, "timeout_retry"],
      breaks: [{ chunks: chunks.slice(0, 2), failure: { kind: "connection", detail: "" } }, "query_failed"],
      dies: [{ chunks: chunks.slice(0, 3), dies: "later" }, "query_failed"],
      stillborn: [{ dies: "at once" }, "query_failed"],
      deaf: [{ chunks: [...chunks, ..." and on and on and on"], ignoresStop: true }, "abort_timeout"],
    }[course];
    this.record.note(`${session.runtime} gets ${prompt.text}: ${course}`, prompt.chat, reasons, session.runtime);
    return course === "replies" && !this.isCalm ? { ...answer, ...this.habits() } : answer;
  }

  /** What an agent does beside replying, as far as the run has those features. */
  habits() {
    const { chance, features } = this;
    const asks = () => features.includes("approvals") && chance.oneIn(3);
    const hasTask = features.includes("background") && chance.oneIn(2);
    const kind = chance.pick(["agent", "command"]);
    const task = hasTask && {
      kind,
      lastsMs: chance.pick([200, 450, 900, 4000, 70_000]),
      asks: kind === "agent" && asks(),
    };
    return { takesSteering: !chance.oneIn(3), asks: asks(), task };
  }

  answerWake({ chat, runtime }, lines) {
    const chunks = ["Woke ", `${this.record.wakes.length + 1}`];
    const dies = !this.isCalm && this.chance.oneIn(10);
    this.record.wakes.push({ chat, lines, at: Date.now(), reply: chunks.join("") });
    this.record.note(`${runtime} wakes: ${dies ? "dies" : "replies"}`, chat, dies ? ["query_failed"] : [], runtime);
    return { chunks, dies };
  }
}
