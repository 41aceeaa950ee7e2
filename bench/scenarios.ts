import { rmSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import type { Turn } from "../src/chat/turn.ts";
import { other, startInstallation } from "../test/harness/installation.ts";

/** What `npm run bench` and `npm run test:live` both put a chat through. The other provider is always scripted. */

export interface Stage {
  t: Awaited<ReturnType<typeof startInstallation>>;
  chat: { id: string; projectId: string; model: string };
  /** Takes one short turn, and throws unless it is done. */
  say(more?: { model?: string; chat?: { id: string } }): Promise<Turn>;
  reconfigure(config: object): Promise<void>;
}

interface Scenario {
  name: string;
  /** The kind and reason that its last turn must report. */
  reports: string;
  play(stage: Stage): Promise<Turn>;
}

export const revokedKey = "revoked-key";

/** A scripted provider's turn of this many tool steps. Each step adds two blocks to the history, and so does the turn. */
export async function goAway({ t, say }: Stage, steps: number): Promise<void> {
  // A model that repeats one call is stopped as a loop.
  const step = (_: unknown, at: number): object => ({ toolCalls: [{ name: "Glob", input: { pattern: `${at}.md` } }] });
  t.api.next(...Array.from({ length: steps }, step));
  await say({ model: other });
}

export const scenarios: Scenario[] = [
  {
    name: "restart after kill -9",
    reports: "reattach/server_restarted",
    play: ({ t, say }) => t.restart("SIGKILL").then(() => say()),
  },
  {
    name: "cycle through the picker",
    reports: "delta/prefix_matched",
    async play({ t, chat, say }) {
      for (const model of [other, chat.model]) await t.patch(`/api/chats/${chat.id}`, { model });
      return say();
    },
  },
  {
    name: "excursion",
    reports: "reattach/model_selected",
    play: (stage) => goAway(stage, 1).then(() => stage.say()),
  },
  {
    name: "excursion with restart",
    reports: "reattach/model_selected",
    async play(stage) {
      await goAway(stage, 1);
      await stage.t.restart("SIGKILL");
      return stage.say();
    },
  },
  {
    name: "lost transcript",
    reports: "rebuild/transcript_missing",
    async play({ t, say }) {
      await t.stop();
      for (const path of t.transcripts()) rmSync(path);
      await t.start();
      return say();
    },
  },
  {
    name: "fork",
    reports: "fork/tainted_fork",
    async play({ t, chat, say }) {
      const [point] = [await say(), await say()];
      return say({ chat: await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: point.id }) });
    },
  },
  {
    name: "rewind",
    reports: "fork/branch_diverged",
    async play({ t, chat, say }) {
      const [point] = [await say(), await say()];
      await t.post(`/api/chats/${chat.id}/rewind`, { afterTurn: point.id });
      return say();
    },
  },
  {
    name: "idle eviction",
    reports: "reattach/idle_ttl",
    async play({ say, reconfigure }) {
      await reconfigure({ pool: { idleSeconds: 0.01 } });
      await say();
      await delay(1000);
      return say();
    },
  },
  {
    name: "batch mode",
    reports: "reattach/batch_mode",
    async play({ t, chat, say, reconfigure }) {
      await reconfigure({});
      await t.patch(`/api/projects/${chat.projectId}`, { driveMode: "batch" });
      await say();
      return say().finally(() => t.patch(`/api/projects/${chat.projectId}`, { driveMode: "session" }));
    },
  },
  {
    name: "the turn after a failover",
    reports: "delta/prefix_matched",
    async play({ t, say, reconfigure }) {
      Object.assign(t.env, { SPARE_KEY: t.env.SPARE_KEY ?? t.env.ANTHROPIC_API_KEY, ANTHROPIC_API_KEY: revokedKey });
      const accounts = [
        { name: "default", apiKeyEnv: "ANTHROPIC_API_KEY" },
        { name: "spare", apiKeyEnv: "SPARE_KEY" },
      ];
      await reconfigure({ accounts });
      const { continuity } = await say();
      if (continuity?.account !== "spare") throw new Error("The turn did not fail over.");
      return say();
    },
  },
];

/** The return from each of these must read all of Claude's last request from the cache. */
export const longVisits: (Scenario & { calls: number })[] = [
  { name: "excursion of 3 calls", calls: 3 },
  { name: "excursion of 30 calls", calls: 30 },
  { name: "excursion of 300 calls", calls: 300 },
  { name: "excursion of 30 calls with restart", calls: 30, restarts: true },
].map(({ name, calls, restarts }) => ({
  name,
  calls,
  reports: "reattach/model_selected",
  async play(stage) {
    await goAway(stage, calls);
    if (restarts) await stage.t.restart("SIGKILL");
    return stage.say();
  },
}));

/** A chat of about this size, built in ten turns, on a server that can be killed. */
export async function setStage(
  kilobytes: number,
  options: { env: object; model: string; cli?: string[] },
): Promise<Stage> {
  const t = await startInstallation({ ...options, server: "child" });
  const chat = await t.chat(await t.project({ permissions: "ask" }), {
    model: options.model,
  });
  let turns = 0;
  async function say({ model, chat: to = chat, notes = "" } = {}): Promise<Turn> {
    const turn = await t.say(to, `Turn ${++turns}. Use no tool, and answer with the one word OK.${notes}`, { model });
    if (turn.status !== "done") throw new Error(`A turn is ${turn.status}. ${turn.error?.detail ?? ""}`);
    return turn;
  }
  t.api.use(({ apiKey }) => (apiKey === revokedKey ? { error: { status: 401 } } : "OK"));
  try {
    for (let part = 0; part < 10; part++) await say({ notes: notesOf(part, kilobytes * 100) });
  } catch (error) {
    await t.close();
    throw error;
  }
  return { t, chat, say, reconfigure: (config) => Promise.resolve(t.configure(config)).then(() => t.restart()) };
}

function notesOf(part: number, bytes: number): string {
  let notes = "";
  for (let line = 0; notes.length < bytes; line++)
    notes += ` Note ${part}.${line}: the module reads its settings once.`;
  return notes;
}
