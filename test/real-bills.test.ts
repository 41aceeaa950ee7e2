import { expect, test } from "vitest";
import { cacheRulesOf, ONE_HOUR, predictCacheUse } from "../src/chat/cache.ts";
import { cachePointsOf } from "../src/testing/anthropic/cache-points.ts";
import { everyBlockOf, turnsOf } from "../src/testing/anthropic/request.ts";
import { limitsOf } from "../src/testing/models.ts";
import { PromptCache } from "../src/testing/prompt-cache.ts";
import { readRealRequests } from "./history/real-requests.ts";
import { lacksRealTranscripts } from "./history/transcripts.ts";

const rulesOf = ({ vendor, model }) => cacheRulesOf(vendor === "openai" ? "codex" : undefined, model);
const hasImages = (request) => request !== null && (request.added.includes("image") || hasImages(request.previous));

/** As on the meter, a request hits if it reads all but 1,024 tokens of what the one before it left. */
const hits = ({ previous }, readTokens) => readTokens + 1024 >= previous.heldTokens;

function ourModelHits(request) {
  const asked = (each) => ({
    ...{ model: each.model, account: null, settings: null, hasImages: hasImages(each), at: each.at },
    ...{ tokens: each.heldTokens, isSummarised: each.isSummarised },
    lifetimeMs: each.isForHour ? ONE_HOUR : rulesOf(each).lifetimeMs,
  });
  const { entry } = predictCacheUse(rulesOf(request.previous), null, asked(request.previous));
  const { tokens } = predictCacheUse(rulesOf(request), entry, { ...asked(request), tokens: Number.MAX_SAFE_INTEGER });
  return hits(request, tokens.cacheReadTokens);
}

/** A transcript does not hold the bytes that were sent, so the scripted cache gets blocks of the recorded types. */
function scriptedCacheHits(request) {
  const { previous } = request;
  const user = ({ added }) => ({ role: "user", content: added.map((type) => ({ type })) });
  const assistant = ({ reply }) => ({ role: "assistant", content: reply.map((type) => ({ type })) });
  // What lies before the last turn is the same in both requests.
  const turnUpTo = (each) =>
    each.isMidTurn && each.previous ? [...turnUpTo(each.previous), assistant(each.previous), user(each)] : [user(each)];
  const history = turnUpTo(previous);
  let now = 0;
  const cache = new PromptCache(() => now);
  const send = ({ model, at, isForHour }, messages) => {
    const body = { model, messages, cache_control: { ttl: isForHour ? "1h" : "5m" } };
    const turns = turnsOf(body);
    now = at;
    const lookup = cache.look(model, cachePointsOf(body, turns, everyBlockOf(body, turns)), 0);
    lookup.commit();
    return lookup;
  };
  const sent = send(previous, history).uncachedBytes;
  const next = request.isSummarised ? [user(request)] : [...history, assistant(previous), user(request)];
  return send(request, next).readBytes >= sent;
}

/** Counts the hits and the misses that were foreseen, then the misses and the hits that were not. */
function tally(requests, predictsHit) {
  const outcomes = requests.map((request) => [hits(request, request.readTokens), predictsHit(request)].join());
  const kinds = ["true,true", "false,false", "false,true", "true,false"];
  return kinds.map((kind) => outcomes.filter((outcome) => outcome === kind).length);
}

// The manual states these figures.
test.skipIf(lacksRealTranscripts())("the cache model and the scripted cache agree with real bills", () => {
  const requests = readRealRequests();
  const [anthropic, bedrock, openai] = ["anthropic", "bedrock", "openai"].map((name) =>
    requests.filter(({ vendor, previous }) => vendor === name && previous),
  );
  expect(tally(anthropic, ourModelHits)).toEqual([947, 18, 28, 1]);
  expect(tally(anthropic, scriptedCacheHits)).toEqual([946, 21, 25, 2]);
  expect(tally(bedrock, ourModelHits)).toEqual([89, 4, 103, 0]);
  expect(tally(openai, ourModelHits)).toEqual([47, 0, 4, 0]);

  const toClaude = requests.filter(({ vendor }) => vendor !== "openai");
  const uncached = toClaude.filter(({ heldTokens }) => heldTokens === 0);
  expect(uncached).toHaveLength(31);
  expect(toClaude.filter((request) => request.tokens < rulesOf(request).minTokens)).toEqual(uncached);
  expect(toClaude.filter(({ tokens, model }) => tokens < limitsOf(model).minCacheTokens)).toEqual(uncached);
});
