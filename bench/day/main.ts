import { FIVE_MINUTES, ONE_HOUR } from "../../src/chat/cache.ts";
import { type RealRequest, readRealRequests } from "../../test/history/real-requests.ts";
import { lacksRealTranscripts } from "../../test/history/transcripts.ts";
import { printTable } from "../figures.ts";
import {
  brieflyBlind,
  costKnowingEveryPause,
  costOfBlindRefreshes,
  costOfOurPolicy,
  costWithLifetime,
  type Request,
} from "./computed.ts";
import { planDay } from "./plan.ts";
import { playDay } from "./play.ts";
import { bareSdk, throughline } from "./sides.ts";

const dollars = (usd: number): string => `$${usd.toFixed(2)}`;

export async function benchDay(): Promise<void> {
  await compareOnDay();
  if (!lacksRealTranscripts()) compareOnRealPauses();
}

async function compareOnDay(): Promise<void> {
  const day = planDay(1);
  const bare = (ttl: "5m" | "1h", refreshes = false) =>
    playDay(day, "none", (t, cwd, clock) => bareSdk(t, cwd, clock, ttl, refreshes));
  const ours = await playDay(day, "inside", throughline);
  const runs = {
    Throughline: ours,
    "bare SDK, 5 minutes": await bare("5m"),
    "bare SDK, 1 hour": await bare("1h"),
    "bare SDK, blind refreshes": await bare("5m", true),
  };
  const bestUsd = costKnowingEveryPause(ours.chats);
  const briefUsd = costOfBlindRefreshes(ours.chats, brieflyBlind);
  printTable(
    "Claude's input on a working day",
    ["policy", "cost", "ratio", "misses", "refreshes"],
    [
      ["knows every pause (computed)", dollars(bestUsd), "1.000", "", ""],
      ...Object.entries(runs).map(([name, { usd, misses, refreshes }]) => [
        name,
        dollars(usd),
        (usd / bestUsd).toFixed(3),
        misses,
        refreshes,
      ]),
      ["at most three blind refreshes (computed)", dollars(briefUsd), (briefUsd / bestUsd).toFixed(3), "", ""],
    ],
  );
  if (Object.values(runs).some(({ usd }) => usd < ours.usd)) process.exitCode = 1;
}

function compareOnRealPauses(): void {
  const requests = readRealRequests().filter(({ vendor, isSubagent }) => vendor !== "openai" && !isSubagent);
  const users = [...new Set(requests.map(({ source }) => source))].map((source) =>
    chatsOf(requests.filter((request) => request.source === source)),
  );
  const chats = users.flat();
  const ours = (all: Request[][][]): number => all.reduce((usd, own) => usd + costOfOurPolicy(own), 0);
  const unaware = users.map((own) => own.map((chat) => chat.map((request) => ({ ...request, reasons: [] }))));
  const costs = {
    "knows every pause": costKnowingEveryPause(chats),
    "ours, which sees that a turn is not over": ours(users),
    "ours, told nothing": ours(unaware),
    "5 minutes": costWithLifetime(chats, FIVE_MINUTES),
    "1 hour": costWithLifetime(chats, ONE_HOUR),
    "blind refreshes": costOfBlindRefreshes(chats),
    "at most three blind refreshes": costOfBlindRefreshes(chats, brieflyBlind),
  };
  printTable(
    `The ${requests.length} requests of ${chats.length} real chats, with no presence known (all computed)`,
    ["policy", "cost", "ratio"],
    Object.entries(costs).map(([name, usd]) => [name, dollars(usd), (usd / costs["knows every pause"]).toFixed(3)]),
  );
}

/** A second branch counts as a chat of its own, which starts with what the record says that it read. */
function chatsOf(requests: RealRequest[]): Request[][] {
  const byLast = new Map<RealRequest | null, Request[]>();
  for (const request of requests) {
    const { previous, at, tokens, readTokens, isMidTurn } = request;
    const chat = byLast.get(previous) ?? [];
    const sharedTokens = chat.length === 0 ? readTokens : 0;
    chat.push({ at, tokens, sharedTokens, reasons: isMidTurn ? [{ kind: "turn" }] : [] });
    byLast.delete(previous);
    byLast.set(request, chat);
  }
  return [...byLast.values()].sort(([a], [b]) => a.at - b.at);
}
