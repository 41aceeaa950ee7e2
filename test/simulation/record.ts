/** What a run's client asked for and what its models saw. It is kept apart from the server, so that it can judge it. */
export class Record {
  chats = [];
  prompts = new Map();
  /** What happened, when, to whom, and which reasons it makes true. */
  facts = [];
  faults = [];
  /** Chats that a request may have made whose answer was lost. */
  mostStrays = 0;

  /** `branch` holds the prompts that were sent to the chat's present branch, whether or not they came to run. */
  addChat(id, { branch = [], origin = "new", isBatch = false }) {
    const name = `chat ${this.chats.length + 1}`;
    const chat = { id, name, branch, origin, isBatch, events: [], prompts: [], moves: [], confirmations: [] };
    if (origin === "fork") chat.moves.push({ reason: "tainted_fork", order: this.facts.length });
    this.chats.push(chat);
    return chat;
  }

  addPrompt(chat, before = chat.branch) {
    const prompt = { text: `P${this.prompts.size + 1}`, chat, before: [...before], requests: [] };
    this.prompts.set(prompt.text, prompt);
    return prompt;
  }

  /** The prompt was acknowledged. */
  accept(prompt, turn) {
    prompt.turnId = turn.id;
    prompt.chat.prompts.push(prompt);
    prompt.chat.branch = [...prompt.before, prompt];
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
    Object.assign(session, { chat: prompt.chat, prompt });
    prompt.requests.push({ lines, session, isWarm: session.turns > 0, order: this.facts.length });
    return prompt;
  }

  noteConfirmed({ chat, runtime, prompt }) {
    chat.confirmations.push({ runtime, prompt, order: this.facts.length });
  }

  fault(message, error = undefined) {
    this.faults.push(error ? `${message}: ${error.stack}` : message);
  }

  /** The turn as its last event gave it. */
  turnOf({ chat, turnId, imported }) {
    return imported ?? chat.events.findLast((event) => event.turn?.id === turnId)?.turn;
  }

  story() {
    const start = this.facts[0]?.from;
    return this.facts.map(
      ({ from, what, chat }) => `${String(from - start).padStart(8)} ms  ${chat?.name ?? "all"}: ${what}`,
    );
  }
}
