/** What a run's client asked for and what its models saw. It is kept apart from the server, so that it can judge it. */
export class Record {
  chats = [];
  prompts = new Map();
  /** The requests of turns that an agent started itself. */
  wakes = [];
  /** What agents asked the user, by call id. */
  asks = new Map();
  /** What happened, when, to whom, and which reasons it makes true. */
  facts = [];
  faults = [];
  /** The rarer situations that the run came into. */
  met = new Set();
  /** Chats that a request may have made whose answer was lost. */
  mostStrays = 0;
  spoiledCommits = 0;

  /** `kept` holds the turns that the chat starts with. */
  addChat(id, { kept = [], origin = "new", isBatch = false }) {
    const name = `chat ${this.chats.length + 1}`;
    const lists = { events: [], prompts: [], moves: [], confirmations: [], folders: [] };
    const chat = { id, name, origin, isBatch, ...lists, turns: new Map(), branches: [{ since: 0, kept }] };
    if (origin === "fork") chat.moves.push({ reason: "tainted_fork", order: this.facts.length });
    this.chats.push(chat);
    return chat;
  }

  addPrompt(chat, kind = "plain") {
    const text = `P${this.prompts.size + 1}`;
    const prompt = { text, chat, kind, requests: [], folderAt: chat.folders.length - 1 };
    this.prompts.set(text, prompt);
    return prompt;
  }

  /** The prompt was acknowledged. */
  accept(prompt, turn = undefined) {
    Object.assign(prompt, { turnId: turn?.id, branch: prompt.chat.branches.at(-1) });
    prompt.chat.prompts.push(prompt);
  }

  /** Keeps each turn as its last event gave it, with the number of the event at which it left the queue. */
  hear(chat, event) {
    chat.events.push(event);
    if (!event.turn) return;
    const { id, startedAt, endedAt } = event.turn;
    const turn = Object.assign(chat.turns.get(id) ?? { chat }, event.turn);
    if (startedAt || endedAt) turn.place ??= event.id;
    chat.turns.set(id, turn);
  }

  /** The chat's turns that have left the queue, in that order. */
  turnsOf(chat) {
    return [...chat.turns.values()].filter(({ place }) => place).sort((a, b) => a.place - b.place);
  }

  /** The turns of the branch as it stood before an event. One that was cancelled in the queue is no part of it. */
  branchOf(chat, before = Infinity) {
    const { since, kept } = chat.branches.findLast((each) => each.since < before);
    return [
      ...kept,
      ...this.turnsOf(chat).filter(({ place, startedAt }) => startedAt && place > since && place < before),
    ];
  }

  note(what, chat, reasons = [], runtime = null) {
    const fact = { what, chat, reasons, runtime, from: Date.now(), to: Date.now() };
    this.facts.push(fact);
    return fact;
  }

  async during(what, chat, reasons, work) {
    const fact = Object.assign(this.note(what, chat, reasons), { to: Infinity });
    const result = await work();
    fact.to = Date.now();
    return result;
  }

  noteRequest(session, lines) {
    const prompt = this.prompts.get(lines.at(-1).text);
    if (session.chat && session.chat !== prompt.chat) this.fault(`${prompt.text} went to another chat's agent`);
    if (prompt.chat.isTrashed) this.fault(`${prompt.text} ran in a chat that was in the trash`);
    if (prompt.chat.terminal) this.fault(`${prompt.text} ran while its chat was open in a terminal`);
    const folders = prompt.chat.folders.slice(prompt.folderAt);
    if (!folders.includes(session.start.bound.folder))
      this.fault(`${prompt.text} ran in a folder that its chat had left`);
    const setup = { model: session.settings.model.id, account: session.start.account?.name ?? null };
    Object.assign(session, { chat: prompt.chat, prompt });
    prompt.requests.push({
      lines,
      session,
      ...setup,
      course: session.turn,
      isWarm: session.turns > 0,
      order: this.facts.length,
    });
    return prompt;
  }

  /** An agent runs its tool when it is given the prompt, and not when it goes on from the log. */
  noteToolRun(prompt) {
    if (prompt.hasRunTool) this.fault(`The tool of ${prompt.text} ran twice`);
    prompt.hasRunTool = true;
  }

  noteConfirmed({ chat, runtime, prompt }) {
    chat?.confirmations.push({ runtime, prompt, order: this.facts.length });
  }

  fault(message, error = undefined) {
    this.faults.push(error ? `${message}: ${error.stack}` : message);
  }

  /** A prompt that came too late to steer has left the turn that it was first given to. */
  turnOf({ chat, text }) {
    return [...chat.turns.values()].findLast(({ prompts }) => prompts.some((each) => each.text === text));
  }

  story() {
    const start = this.facts[0]?.from;
    return this.facts.map(
      ({ from, what, chat }) => `${String(from - start).padStart(8)} ms  ${chat?.name ?? "all"}: ${what}`,
    );
  }
}
