import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { RecordedRequest, Reply } from "../../src/testing/types.ts";
import { startInstallation } from "../../test/harness/installation.ts";
import { prices, type Request } from "./computed.ts";
import { isMidTurn, type Step } from "./plan.ts";
import { type Clock, refreshPrompt, type Side } from "./sides.ts";

export interface Played {
  /** The scripted API billed this for Claude's input, that of refreshes included. */
  usd: number;
  refreshes: number;
  misses: number;
  chats: Request[][];
}

const callsOfVisit = 15;
/** A call and the wrapping of its result take about this many tokens. */
const callTokens = 70;
const longestToolMs = 120_000;
const nightMs = 12 * 60 * 60_000;

/** Takes one side through the day, on the real binary and the scripted API. */
export async function playDay(
  day: Step[][],
  server: "inside" | "none",
  openSide: (t, cwd: string, clock: Clock) => Side | Promise<Side>,
): Promise<Played> {
  const clock = movedClock();
  const t = await startInstallation({ server, api: { now: () => Date.now(), record: false } });
  const cwd = t.folder();
  const played: Played = { usd: 0, refreshes: 0, misses: 0, chats: [] };
  const side = await openSide(t, cwd, clock);
  let files = 0;
  let coming: Step[] = [];
  let visitCalls = 0;
  let owedMs = 0;
  let waiting: Promise<void> = Promise.resolve();

  function fileOf(tokens: number): string {
    const path = join(cwd, `notes-${++files}.txt`);
    writeFileSync(path, textOf(tokens - callTokens, files));
    return path;
  }

  /** The command of a long wait ends once its file is there. */
  async function sitThrough({ seconds, during }: Step, release: string): Promise<void> {
    const allow = await side.approval();
    if (during === "command") await allow();
    await side.pass(clock.requestedAt + seconds * 1000, false);
    writeFileSync(release, "");
    if (during === "approval") await allow();
  }

  async function answer(request: RecordedRequest): Promise<Reply> {
    const read = (tokens: number) => ({ toolCalls: [{ name: "Read", input: { file_path: fileOf(tokens) } }] });
    if (request.format !== "anthropic") return ++visitCalls % (callsOfVisit + 1) ? read(2 * callTokens) : "It is fine.";
    played.usd += inputCostOf(request);
    if (request.prompt.endsWith(refreshPrompt)) {
      played.refreshes += 1;
      return "ok";
    }
    note(played, request);
    const followsPause = Date.now() - clock.requestedAt > longestToolMs;
    clock.requestedAt = Date.now();
    if (!coming[0] || !isMidTurn(coming[0])) return "Done.";
    const step = coming.shift();
    if (step.during === "tool") {
      // The clock moves before the answer, since nothing would wait for it afterwards. Right after a pause it moves
      // later, or the server would see that pause go on.
      owedMs += step.seconds * 1000;
      if (!followsPause) {
        await side.pass(Date.now() + owedMs, false);
        owedMs = 0;
      }
      return read(step.tokens);
    }
    const notes = fileOf(step.tokens);
    waiting = sitThrough(step, `${notes}.go`);
    const command = `touch ${notes}; until [ -e ${notes}.go ]; do sleep 0.05; done; cat ${notes}`;
    return { toolCalls: [{ name: "Bash", input: { command, timeout: 600_000 } }] };
  }

  async function takeBreak({ seconds, during, event }: Step): Promise<void> {
    const from = clock.requestedAt;
    const isLooking = during !== "absence";
    if (during === "visit") await side.visit();
    if (event === "restart") await side.pass(from + seconds * 500, isLooking).then(side.restart);
    await side.pass(from + seconds * 1000, isLooking);
    if (event === "fork") await side.fork();
  }

  t.api.use(answer);
  try {
    for (const steps of day) {
      await side.newChat();
      played.chats.push([]);
      for (coming = [...steps]; coming.length > 0; await waiting) {
        const step = coming.shift();
        if (step.seconds > 0) await takeBreak(step);
        await side.say(textOf(step.tokens, ++files));
      }
      assert.equal(played.chats.at(-1).length, steps.length);
    }
    await side.pass(Date.now() + nightMs, false);
    return played;
  } finally {
    await side.close();
    await t.close();
    clock.restore();
  }
}

/** All that the cache did not serve counts as written, for the lifetime that the request's marks ask for. */
function inputCostOf({ cache, body }: RecordedRequest): number {
  const isForHour = body.system.some(({ cache_control }) => cache_control?.ttl === "1h");
  const write = isForHour ? prices.cacheWrite1h : prices.cacheWrite;
  return (cache.readBytes * prices.cacheRead + cache.uncachedBytes * write) / 4 / 1e6;
}

function note(played: Played, { cache }: RecordedRequest): void {
  const chat = played.chats.at(-1);
  const readTokens = cache.readBytes / 4;
  const isMiss = chat.length > 0 && readTokens + 1024 < chat.at(-1).tokens;
  if (isMiss) played.misses += 1;
  const sharedTokens = chat.length === 0 ? readTokens : 0;
  chat.push({ at: Date.now(), tokens: readTokens + cache.uncachedBytes / 4, sharedTokens, reasons: [] });
}

function textOf(tokens: number, part: number): string {
  let text = "";
  for (let line = 0; text.length < tokens * 4; line++)
    text += `Note ${part}.${line}: the module reads its settings once, and keeps them until the server is started again.\n`;
  return text;
}

/** Puts this process's `Date` ahead of the real time. The server and the scripted API both run here. */
function movedClock(): Clock & { restore(): void } {
  const RealDate = Date;
  let aheadMs = 0;
  const now = (): number => RealDate.now() + aheadMs;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args) => (args.length > 0 ? new target(...args) : new target(now())),
    get: (target, name) => (name === "now" ? now : target[name]),
  });
  return {
    requestedAt: 0,
    moveTo(time) {
      aheadMs += Math.max(0, time - now());
    },
    restore() {
      globalThis.Date = RealDate;
    },
  };
}
