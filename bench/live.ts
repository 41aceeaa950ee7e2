import { printTable } from "./figures.ts";
import { checkLive } from "./live-check.ts";

// A variable of its own, so that nobody spends money with a key that merely happens to be set.
const { THROUGHLINE_LIVE_KEY: apiKey, THROUGHLINE_LIVE_MODEL: model = "claude/claude-haiku-4-5" } = process.env;
if (!apiKey || process.env.CI) {
  console.error(
    "This calls the paid Anthropic API about 30 times, and never in CI. Set THROUGHLINE_LIVE_KEY to run it.",
  );
  process.exit(2);
}

const verdicts = await checkLive({ apiKey, model, kilobytes: 100 });
printTable(
  `Continuity on ${model}`,
  ["scenario", "reported as", "cached tokens", "uncached tokens", ""],
  verdicts.map((each) => [
    each.name,
    each.reported,
    each.cacheReadTokens,
    each.uncachedTokens,
    each.ok ? "ok" : "FAILED",
  ]),
);
process.exitCode = verdicts.every(({ ok }) => ok) ? 0 : 1;
