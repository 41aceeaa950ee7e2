import { setTimeout as delay } from "node:timers/promises";
import { digest } from "../../src/base/digest.ts";
import { textMessage, textOf } from "../../src/chat/message.ts";

const stepMs = 100;

const hashOf = (lines) => (lines.length === 0 ? "" : `${lines.length}:${digest(lines)}`);
const upTo = (transcriptHash, lines = []) => lines.slice(0, Number.parseInt(transcriptHash, 10) || 0);

/**
 * An agent with no process and no network. Like Claude it keeps a transcript, and its model sees only what that holds.
 *
 * - `disk`: the transcripts, by session id
 * - `model`: gets each request, and gives `{ chunks, failure, stalls, dies, ignoresStop }`
 * - `watch`: hears of each session's life
 */
export function memoryRuntime({ id, disk, model, watch = () => {}, capabilities }) {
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
      const lines = start.from === "held" && hashOf(held) === transcriptHash ? held : await linesOfLog(start);
      disk.set(sessionId, [...lines]);
      return new MemorySession({ runtime: id, disk, model, watch }, start, lines);
    },
    forget,
    erase: forget,
    commands: async () => [],
    async ask({ text }) {
      const { chunks } = model({ lines: [{ role: "user", text }] });
      const tokens = { inputTokens: 1, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 1 };
      return { text: chunks.join(""), tokens };
    },
  };
}

async function linesOfLog({ host, promptId }) {
  const messages = (await host.history()).flatMap(({ id, message }) => (id !== promptId && message) || []);
  const spoken = messages.filter(({ role }) => role === "user" || role === "assistant");
  return spoken.map(({ role, blocks }) => ({ role, text: textOf(blocks) }));
}

class MemorySession {
  isOver = false;
  isConfirmed = false;
  isInterrupted = false;
  turns = 0;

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
    this.isInterrupted = false;
    const lines = [...this.lines, { role: "user", text: prompt.text }];
    const answer = this.model({ session: this, lines });
    this.turns++;
    void this.reply(prompt, answer).then((outcome) => outcome && this.emit({ type: "ended", outcome }));
  }

  steer() {}

  interrupt() {
    this.isInterrupted = true;
  }

  async close() {
    this.watch("closed", this);
    this.isOver = true;
    await delay(stepMs / 10);
  }

  die() {
    this.emit({ type: "exited", detail: "it was killed" });
    this.isOver = true;
  }

  async reply(prompt, { chunks = [], failure, stalls, dies, ignoresStop }) {
    if (!this.isConfirmed) await delay(stepMs);
    if (dies === "at once") return this.die();
    if (!this.isConfirmed) this.emit({ type: "confirmed", sessionId: this.start.bound.sessionId });
    this.isConfirmed = true;
    this.record({ role: "user", text: prompt.text }, {}, prompt.id);

    let text = "";
    const isStopped = () => this.isOver || (this.isInterrupted && !ignoresStop);
    for (const chunk of chunks) {
      await delay(stepMs);
      if (isStopped()) break;
      if (text === "") this.emit({ type: "responding" });
      this.emit({ type: "delta", block: "0", kind: "text", text: chunk });
      text += chunk;
    }
    while (stalls && !isStopped()) await delay(5 * stepMs);
    if (dies) return this.die();
    if (failure) return { status: "failed", failure };
    if (text) this.record({ role: "assistant", text }, { message: textMessage("assistant", text) });
    if (isStopped()) return { status: "stopped", clean: true };
    const tokens = { inputTokens: this.lines.length, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 1 };
    this.emit({ type: "usage", model: this.settings.model.id, tokens, main: true });
    return { status: "done", reply: text };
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
    this.start.host.emit(event);
  }
}
