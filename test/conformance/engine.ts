import { randomUUID } from "node:crypto";
import deferred from "p-defer";
import { onTestFinished } from "vitest";
import { textMessage } from "../../src/chat/message.ts";
import { branchWith } from "../../src/continuity/branch.ts";

/** The least of an engine that a runtime needs: a log in memory, and a binding. */
export class TestEngine {
  log = [];
  events = [];
  session = null;

  constructor(subject) {
    this.subject = subject;
    this.rebind();
  }

  rebind() {
    const { folder, model } = this.subject;
    this.bound = { sessionId: randomUUID(), transcriptHash: "", folder, configFolder: null, model: model.id };
  }

  append(entry) {
    const parentId = this.log.at(-1)?.id ?? null;
    this.log.push({ id: randomUUID(), parentId, turnId: this.turnId, createdAt: new Date().toISOString(), ...entry });
  }

  /** A turn that another provider answered. */
  addTurn(prompt, reply) {
    this.turnId = randomUUID();
    this.append({ message: textMessage("user", prompt) });
    this.append({ message: { ...textMessage("assistant", reply), model: "elsewhere/model" } });
  }

  /** Resolves with the turn's outcome. With no session, one is opened `from` the log or from what it held. */
  async send(text, from = "log") {
    const { runtime, model, account } = this.subject;
    const prompt = { id: randomUUID(), text, files: [] };
    this.turnId = randomUUID();
    this.append({ id: prompt.id, message: textMessage("user", text) });
    this.ended = deferred<void>();
    if (!this.session) {
      const settings = { model, permissions: "allow", allowRules: [], denyRules: [] };
      const start = { bound: this.bound, from, promptId: prompt.id, account, thinking: "default", instructions: "" };
      const ruleSources = { home: this.bound.folder, projectFolder: this.bound.folder, configFolders: [] };
      const session = await runtime.open({ ...start, settings, ruleSources, engine: this });
      onTestFinished(() => session.close());
      this.session = session;
    }
    await this.session.send(prompt);
    return this.ended.promise;
  }

  async close() {
    await this.session.close();
    this.session = null;
  }

  of(type) {
    return this.events.filter((event) => event.type === type);
  }

  emit(event) {
    this.events.push(event);
    if (event.type === "confirmed") this.bound = { ...this.bound, sessionId: event.sessionId };
    if (event.type === "records") this.bound = { ...this.bound, transcriptHash: event.transcriptHash };
    if (event.type === "records") for (const entry of event.entries) this.append(entry);
    if (event.type === "ended") this.ended.resolve(event.outcome);
  }

  history = async () => branchWith(structuredClone(this.log));
  readFile = async () => new Uint8Array();
  approve = async () => ({ decision: "allow" });
  beforeTool = async () => {};
  afterTool = async () => {};
  beforeRetry = async () => false;
  summarise = async () => false;
}
