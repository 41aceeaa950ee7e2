import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { comparePrompts, historyOf, note, promptOf, repeatsIn, report } from "./counts.ts";

export interface SentTurn {
  prompt: string;
  /** The prompt's numbers alone, which its command and its broken replies carry. */
  name: string;
  hasCommand: boolean;
  /** The model has made this many of its requests fail. */
  failures: number;
  /** The last thing that the model knows of the turn. */
  stage: "before its first request" | "in a reply" | "in a command" | "in a retry";
  status?: string;
}

export interface SoakChat {
  id: string;
  turns: SentTurn[];
  isBusy: boolean;
}

/** Eight chats, half of them in batch mode. A busy one gets its next prompt as soon as a turn has ended. */
export async function startClients(servers, chance) {
  const [t] = servers;
  const projects = [await t.project(), await t.project({ driveMode: "batch" })];
  const chats: SoakChat[] = [];
  while (chats.length < 8) chats.push({ id: (await t.chat(projects[chats.length % 2])).id, turns: [], isBusy: false });
  let isOver = false;

  /** As a client does: the same request again, until some server answers. */
  async function insist<T>(request: (server) => Promise<T>): Promise<T> {
    for (;;) {
      const answer = await request(chance.pick(servers)).catch(() => delay(100, null));
      if (answer) return answer;
    }
  }

  async function takeTurn({ id, turns }: SoakChat, index: number): Promise<void> {
    const prompt = promptOf(index, turns.length);
    const [name, hasCommand] = [prompt.slice(1, -1), chance.oneIn(2)];
    const turn: SentTurn = { prompt, name, hasCommand, failures: 0, stage: "before its first request" };
    turns.push(turn);
    const key = { "idempotency-key": name };
    const sent = await insist((server) => server.post(`/api/chats/${id}/turns`, { text: prompt }, key));
    note("prompts acknowledged");
    const { status, error } = await insist((server) => server.ended(sent).then((it) => it.endedAt && it));
    turn.status = status;
    note(`turns ${status}`);
    if (status === "done" && turn.failures > 0) note("turns done after a retry");
    if (status !== "done" && status !== "interrupted") report("turnsFailed", [error?.detail ?? status], prompt);
  }

  const clients = chats.map(async (chat, index) => {
    while (!isOver) await (chat.isBusy ? takeTurn(chat, index) : delay(100));
  });

  return {
    chats,
    /** Starting agents is most of a round's cost, and only a chat that rests is refreshed from its log. */
    drawBusyChats(): void {
      for (const chat of chats) chat.isBusy = chance.oneIn(3);
      chance.pick(chats).isBusy = true;
    },
    /** An agent outlives its server for a moment, so where a turn stood is noted before the harm. */
    noteStages(): void {
      for (const turn of chats.flatMap(({ turns }) => turns.slice(-1)))
        if (!turn.status) note(`turns that a harm met ${turn.stage}`);
    },
    async finish(): Promise<void> {
      isOver = true;
      await Promise.all(clients);
    },
    async check(): Promise<void> {
      for (const { id, turns } of chats) {
        const prompts = turns.map(({ prompt }) => prompt);
        comparePrompts(await historyOf(t, id), prompts, "in the log");
      }
      const ran = projects.flatMap(
        ({ path }) => readFileSync(join(path, "ran"), { encoding: "utf8", flag: "a+" }).match(/.+/g) ?? [],
      );
      const due = chats.flatMap(({ turns }) => turns.filter((turn) => turn.hasCommand && turn.status === "done"));
      const notRun = due.map(({ name }) => name).filter((name) => !ran.includes(name));
      note("commands run", ran.length);
      report("commandsRunTwice", repeatsIn(ran));
      report("commandsNotRun", notRun);
    },
  };
}
