import type { Turn } from "../src/chat/turn.ts";
import { builtCli } from "../test/harness/cli.ts";
import { claude } from "../test/harness/installation.ts";
import { printTable } from "./figures.ts";
import { longVisits, type Stage, scenarios, setStage } from "./scenarios.ts";

const mostUncachedBytes = 2000;

/** What the scripted API's cache did not serve, in each scenario, beside sending the same chat as prose. */
export async function benchContinuity(): Promise<void> {
  const [small, large] = [await measure(100), await measure(400)];
  const shareOf = (bytes: number): string => `${((100 * bytes) / (large.at(-1)?.bytes ?? 0)).toFixed(2)}%`;
  printTable(
    "Uncached bytes of the request that follows, new messages included but for a counted excursion",
    ["scenario", "reported as", "100 KB chat", "400 KB chat", "of the flatten, at 400 KB"],
    small.map(({ name, reported, bytes }, row) => [name, reported, bytes, large[row].bytes, shareOf(large[row].bytes)]),
  );
}

async function measure(kilobytes: number): Promise<{ name: string; reported: string; bytes: number }[]> {
  const stage = await setStage(kilobytes, { env: { SPARE_KEY: "dummy-key-spare" }, model: claude, cli: builtCli });
  const rows = [];
  const note = (name: string, { continuity }: Turn, bytes = stage.t.lastRequest.cache.uncachedBytes): void => {
    const miss = continuity.cacheMiss ? `, miss \`${continuity.cacheMiss.reason}\`` : "";
    rows.push({
      name,
      reported: `${continuity.kind} / \`${continuity.reason}\`${miss}`,
      bytes,
    });
  };
  try {
    for (const { name, play } of scenarios) note(name, await play(stage));
    for (const { name, play } of longVisits) {
      const { readBytes, uncachedBytes } = stage.t.lastRequest.cache;
      const turn = await play(stage);
      note(name, turn, Math.max(0, readBytes + uncachedBytes - stage.t.lastRequest.cache.readBytes));
    }
    if (rows.some(({ bytes }) => bytes >= mostUncachedBytes)) process.exitCode = 1;
    note("prose flatten", await flatten(stage));
  } finally {
    await stage.t.close();
  }
  return rows;
}

/** The API refuses every history that holds a reply, until the last resort is reached. */
function flatten({ t, say }: Stage): Promise<Turn> {
  const refusal = { error: { status: 400, message: "messages.1: refused" } };
  t.api.use(({ messages }) => (messages.some(({ role }) => role === "assistant") ? refusal : undefined));
  return say();
}
