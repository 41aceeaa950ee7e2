import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { digest } from "../../src/base/digest.ts";
import { textMessage } from "../../src/chat/message.ts";
import { searchBranch } from "../../src/continuity/branch.ts";

const stepMs = 100;
const tokens = { inputTokens: 1, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 1 };

const hashOf = (lines) => (lines.length === 0 ? "" : `${lines.length}:${digest(lines)}`);
const upTo = (transcriptHash, lines = []) => lines.slice(0, Number.parseInt(transcriptHash, 10) || 0);

/**
 * An agent with no process and no network. Like Claude it keeps a transcript, and its model sees only what that holds.
 *
 * - `disk`: the transcripts, by session id
 * - `copies`: the copies that terminals work on, by session id
 * - `model`: gets each request, and gives `{ chunks, failure, stalls, dies, ignoresStop, takesSteering, asks, calls, task }`,
 *   and perhaps `runsTool`, which is called at a prompt, and `retried`, the answer once a failed request is sent again
 * - `watch`: hears of each session's life
 * - `cachedTokens`: each request reads this much from the cache
 */
export function memoryRuntime({
  id,
  disk,
  copies = undefined,
  model,
  watch = () => {},
  capabilities,
  cachedTokens = 0,
}) {
  const forget = async ({ sessionId }) => void disk.delete(sessionId);
  return {
    id,
    capabilities,
    digests: async () => ({ toolsDigest: "", optionsDigest: "" }),
    async inspect({ sessionId, transcriptHash }, live) {
      if (transcriptHash === "") return "intact";
      if (!disk.has(sessionId)) return "missing";
      return live || hashOf(upTo(transcriptHash, disk.get(sessionId))) === transcriptHash ? "intact" : "diverged";
    },
    async open(start) {
      const { sessionId, transcriptHash } = start.bound;
      const held = upTo(transcriptHash, disk.get(sessionId));
      const lines =
        start.from === "held" && hashOf(held) === transcriptHash
          ? held
          : await linesOf(await start.engine.history(), start.promptId);
      disk.set(sessionId, [...lines]);
      return new MemorySession({ runtime: id, disk, model, watch, cachedTokens }, start, lines);
    },
    forget,
    erase: forget,
    commands: async () => [],
    async complete({ text }) {
      const { chunks } = model({ lines: [{ role: "user", text }] });
      return { text: chunks.join(""), tokens };
    },
    terminal: copies && memoryTerminal(copies),
  };
}

function memoryTerminal(copies) {
  return {
    async copy({ history }) {
      const sessionId = randomUUID();
      copies.set(sessionId, { lines: await linesOf(history), turns: [] });
      return { location: "", args: [sessionId], env: {}, copy: { sessionId, configFolder: null, bytes: 0 } };
    },
    read: async ({ sessionId }) =>
      copies.get(sessionId).turns.map((lines) => ({
        entries: lines.map(({ role, text }) => ({ message: textMessage(role, text) })),
        requests: [{ model: "claude/claude-sonnet-4-5", tokens, main: true }],
      })),
    forget: async ({ sessionId }) => void copies.delete(sessionId),
  };
}

export const wordsOf = (blocks) => blocks.map((block) => block.text ?? wordsOf(block.content ?? [])).join("");

async function linesOf(branch, promptId = "") {
  const history = [];
  for await (const entry of searchBranch(branch, { reads: () => true })) history.unshift(entry);
  const messages = history.flatMap(({ id, message }) => (id !== promptId && message) || []);
  const spoken = messages.filter(({ role }) => ["user", "assistant", "tool"].includes(role));
  return spoken.map(({ role, blocks }) => ({ role, text: wordsOf(blocks) }));
}

class MemorySession {
  isOver = false;
  isConfirmed = false;
  turns = 0;
  /** The turn that it is on. */
  turn = null;
  /** Its background work. */
  task = null;
  ending = new AbortController();

  constructor(surroundings, start, lines) {
    Object.assign(this, surroundings, { start, lines, settings: start.settings });
    this.written = { messages: lines.length, bytes: 0, transcriptHash: hashOf(lines) };
    this.watch("opened", this);
  }

  async apply(settings) {
    this.settings = settings;
    return true;
  }

  async send(prompt) {
    // A prompt that comes just as the agent wakes takes that turn's place.
    if (this.turn?.unprompted) this.end(this.turn, { status: "done", reply: "" });
    const turn = this.begin({ prompt });
    const lines = prompt ? [...this.lines, { role: "user", text: prompt.text }] : [...this.lines];
    const answer = this.model({ session: this, lines });
    this.turns++;
    void this.takePrompt(turn, answer).then((outcome) => this.end(turn, outcome));
  }

  async refresh({ contextTokens }) {
    this.watch("refreshes", this);
    await delay(20 * stepMs);
    if (this.isOver) throw new Error("The session was closed.");
    return { tokens: { ...tokens, cacheReadTokens: contextTokens } };
  }

  steer(prompt) {
    this.turn?.offered.push(prompt);
  }

  interrupt() {
    this.turn?.stopping.abort();
  }

  async close() {
    this.watch("closed", this);
    this.isOver = true;
    this.ending.abort();
    await delay(stepMs / 10);
  }

  die() {
    this.emit({ type: "exited", detail: "it was killed" });
    this.isOver = true;
  }

  begin(facts) {
    this.turn = { ...facts, offered: [], taken: [], stopping: new AbortController() };
    return this.turn;
  }

  end(turn, outcome) {
    if (!outcome || this.turn !== turn || this.isOver) return;
    Object.assign(turn, { outcome, endedAt: Date.now() });
    this.turn = null;
    this.emit({ type: "ended", outcome, ...(turn.unprompted && { unprompted: true }) });
  }

  async takePrompt(turn, answer) {
    if (!this.isConfirmed) await delay(stepMs);
    if (answer.dies === "at once") return this.die();
    if (!this.isConfirmed) this.emit({ type: "confirmed", sessionId: this.start.bound.sessionId });
    this.isConfirmed = true;
    if (turn.prompt) this.record({ role: "user", text: turn.prompt.text }, {}, turn.prompt.id);
    if (turn.prompt && answer.runsTool && !this.isOver) {
      this.emit({ type: "calling" });
      this.emit({ type: "stepped" });
      await this.start.engine.beforeRequest();
      if (!this.isOver) answer.runsTool();
    }
    return this.reply(turn, answer);
  }

  async reply(turn, { chunks = [], failure, stalls, dies, ignoresStop, takesSteering, asks, calls, task, retried }) {
    const { signal } = turn.stopping;
    const isStopped = () => this.isOver || (signal.aborted && !ignoresStop);
    if (task && !this.task) void this.workInBackground(task);
    if (asks || calls) this.emit({ type: "responding" });
    if (asks) await this.askUser(signal);
    if (calls) return this.callHost(turn, calls);

    const block = randomUUID();
    let text = "";
    for (const chunk of chunks) {
      await delay(stepMs);
      if (isStopped()) break;
      if (takesSteering) this.takeSteering(turn);
      if (text === "") this.emit({ type: "responding" });
      this.emit({ type: "delta", block, kind: "text", text: chunk });
      text += chunk;
    }
    while (stalls && !isStopped()) await delay(5 * stepMs);
    if (dies) return this.die();
    if (retried && !this.isOver && (await this.start.engine.beforeRetry(failure))) {
      if (!this.isOver) this.watch("retries", this);
      return this.reply(turn, retried);
    }
    if (failure) return { status: "failed", failure };
    if (text) this.record({ role: "assistant", text }, { message: textMessage("assistant", text) });
    if (isStopped()) return { status: "stopped", clean: true };
    const used = { ...tokens, inputTokens: this.lines.length, cacheReadTokens: this.cachedTokens };
    this.emit({ type: "usage", model: this.settings.model.id, tokens: used, main: true });
    return { status: "done", reply: text };
  }

  takeSteering(turn) {
    for (const { id, text } of turn.offered.slice(turn.taken.length)) {
      turn.taken.push(text);
      this.record({ role: "user", text }, { id, message: textMessage("user", text) });
    }
  }

  async askUser(signal, isBackground = false) {
    if (this.isOver) return;
    const ask = { callId: randomUUID(), session: this, signal, isBackground, answer: null };
    this.watch("asks", this, ask);
    const request = { kind: "tool", callId: ask.callId, tool: "Bash", input: {}, rules: [] };
    ask.answer = await this.start.engine.approve(request, signal).catch(() => ({ decision: "deny" }));
    ask.wasWanted = !this.isOver && !signal.aborted;
  }

  async callHost(turn, name) {
    const call = { type: "tool_call", id: randomUUID(), name, input: {} };
    this.emit({ type: "calling" });
    this.record({ role: "assistant", text: "" }, { message: { role: "assistant", blocks: [call] } });
    this.emit({ type: "usage", model: this.settings.model.id, tokens, main: true });
    if (this.isOver) return;
    const signal = AbortSignal.any([turn.stopping.signal, this.ending.signal]);
    const { content, isError } = await this.start.clientTools.resultOf(call.id, signal);
    const result = { type: "tool_result", callId: call.id, content, isError };
    this.record({ role: "tool", text: wordsOf(content) }, { message: { role: "tool", blocks: [result] } });
    if (this.isOver || signal.aborted || isError) return { status: "stopped", clean: true };
    return this.reply(turn, this.model({ session: this, lines: [...this.lines] }));
  }

  /** The task outlasts its turn, and its end makes the agent start one of its own. */
  async workInBackground(task) {
    const { kind, lastsMs, asks } = task;
    this.task = task;
    this.emit({ type: "background", tasks: [{ id: "1", kind, description: "A task" }], busy: kind === "agent" });
    await delay(lastsMs);
    if (asks) await this.askUser(this.ending.signal, true);
    while (this.turn && !this.isOver) await delay(7 * stepMs);
    if (this.isOver) return;
    this.task = null;
    const turn = this.begin({ unprompted: true });
    this.emit({ type: "background", tasks: [], busy: false });
    this.emit({ type: "woke" });
    await this.start.engine.beforeRequest();
    await delay(stepMs);
    if (this.turn !== turn || this.isOver) return;
    const answer = turn.stopping.signal.aborted ? {} : this.model({ session: this, lines: [...this.lines] });
    this.end(turn, await this.reply(turn, answer));
  }

  record(line, entry, id = undefined) {
    if (this.isOver) return;
    const { sessionId } = this.start.bound;
    this.lines.push(line);
    this.disk.set(sessionId, [...(this.disk.get(sessionId) ?? []), line]);
    const native = { runtime: this.runtime, json: JSON.stringify(line), id };
    this.emit({ type: "records", entries: [{ ...entry, native }], transcriptHash: hashOf(this.lines) });
  }

  emit(event) {
    if (this.isOver) return;
    this.watch(event.type, this);
    this.start.engine.emit(event);
  }
}
