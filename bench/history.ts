import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { startInstallation } from "../test/harness/installation.ts";
import { runSql } from "../test/harness/sql.ts";
import { printTable } from "./figures.ts";
import { commonWord, makeUpChat, makeUpHistory, rareWord } from "./made-up-history.ts";
import { interleave, type Side, scaled } from "./ratios.ts";
import { comparison, comparisonHead, importAll } from "./side-by-side.ts";

type Installation = Awaited<ReturnType<typeof startInstallation>>;

const rounds = 100;
/** V8 gives memory back only once the program has been quiet for up to a minute or so. */
const idleMs = 120_000;

/** List, open and search over HTTP, each beside the same in a tenth of the history. */
export async function benchHistory(chats: number): Promise<void> {
  const sides = [await serverWith(chats, 10_000), await serverWith(chats / 10, 1000)];
  const size = `${chats.toLocaleString("en")} chats`;
  const works: Record<string, (side: (typeof sides)[number]) => string[]> = {
    list: () => ["chats"],
    "open the long chat": ({ long }) => [`chats/${long}`, `chats/${long}/messages`],
    "search, rare word": () => [`search?q=${rareWord}`],
    "search, common word": () => [`search?q=${commonWord}`],
    "search, both": () => [`search?q=${rareWord}+${commonWord}`],
  };
  const rows = [];
  for (const [work, pathsOf] of Object.entries(works)) {
    const asks = sides.map((side) => () => Promise.all(pathsOf(side).map((path) => side.t.get(`/api/${path}`))));
    rows.push([`${size}: ${work}`, "a tenth of that", ...(await compare(asks, rounds))]);
  }
  printTable(
    `History of ${(chats * 50 + 10_000).toLocaleString("en")} messages, ${rounds} rounds`,
    comparisonHead,
    rows,
  );

  if (chats > 10_000) {
    await delay(idleMs);
    const [all = 0, tenth = 0] = sides.map(({ t }) => residentMb(t.pid));
    const row = ["idle after that import and those requests", `${all} MB`, `${tenth} MB`, (all / tenth).toFixed(2)];
    printTable("Resident memory", ["", size, "a tenth", "ratio"], [row]);
  }
  await Promise.all(sides.map(({ t }) => t.close()));
}

/** Searches of chats with tool output, each beside the same in a tenth of them. Both fill a page or a window. */
export async function benchSearch(): Promise<void> {
  const sides = [await serverWith(2100, 10, "code"), await serverWith(210, 10, "code")];
  const works = {
    "a rare word in tool output": "q=E4711",
    "a common word, in tool output": "q=done&author=tool",
    "`C++`, where `c` is common": "q=C%2B%2B",
    "`!=`, which is common": "q=!%3D",
    "a common word, from a program with no chats": `q=${commonWord}&program=codex`,
    "a file that every chat changed": "file=build.log",
  };
  const rows = [];
  for (const [work, query] of Object.entries(works)) {
    const asks = sides.map((side) => () => side.t.get(`/api/search?${query}`));
    rows.push([`search, ${work}`, "a tenth of that", ...(await compare(asks, rounds))]);
  }
  printTable(`Search of 2,100 chats with tools, ${rounds} rounds`, comparisonHead, rows);
  await Promise.all(sides.map(({ t }) => t.close()));
}

/** A fork of a long chat beside one of a short chat, at the end and in the middle. */
export async function benchFork(): Promise<void> {
  const sides = [await serverWith(0, 10_000), await serverWith(0, 10)];
  const before = await Promise.all(sides.map(({ t }) => storedBytes(t)));
  const rows = [];
  for (const [where, share] of Object.entries({ "at its end": 0, "in its middle": 0.5 })) {
    const forks = [];
    for (const { t, long } of sides) {
      const turns = await turnsOf(t, long);
      const afterTurn = turns[Math.floor(turns.length * share)];
      forks.push(() => t.post(`/api/chats/${long}/fork`, { afterTurn }));
    }
    rows.push([`fork of 10,000 messages, ${where}`, "of 10 messages", ...(await compare(forks, 2 * rounds, 0))]);
  }
  const after = await Promise.all(sides.map(({ t }) => storedBytes(t)));
  const [large = 0, small = 0] = after.map((bytes, side) =>
    Math.round((bytes - (before[side] ?? 0)) / (2 * scaled(2 * rounds))),
  );
  rows.push(["disk for each fork", "of 10 messages", `${large} B`, `${small} B`, (large / small).toFixed(2), ""]);
  printTable(`Fork, ${2 * rounds} rounds`, comparisonHead, rows);
  await Promise.all(sides.map(({ t }) => t.close()));
}

async function compare([ours, theirs]: (() => Promise<unknown>)[], count: number, warmUps = 20): Promise<string[]> {
  const timed =
    (work: typeof ours): Side =>
    async () => {
      const start = performance.now();
      await work?.();
      return performance.now() - start;
    };
  const times = await interleave({ ours: timed(ours), theirs: timed(theirs) }, { rounds: count, warmUps, pauseMs: 0 });
  return comparison([times.ours, times.theirs]);
}

async function serverWith(
  chats: number,
  longMessages: number,
  shape: "talk" | "code" = "talk",
): Promise<{ t: Installation; long: string }> {
  const t = await startInstallation({ server: "child" });
  const [many, one] = [t.folder(), t.folder()];
  makeUpHistory(many, chats, shape);
  makeUpChat(one, longMessages);
  await importAll(t, many);
  rmSync(many, { recursive: true });
  const { chats: made } = await t.get(`/api/imports/${await importAll(t, one)}`);
  return { t, long: made[0].id };
}

/** Newest first. */
async function turnsOf(t: Installation, chatId: string): Promise<string[]> {
  const ids: string[] = [];
  for (let cursor = ""; cursor !== null; ) {
    const { items, next } = await t.get(`/api/chats/${chatId}/turns?limit=200${cursor && `&cursor=${cursor}`}`);
    ids.push(...items.map(({ id }: { id: string }) => id));
    cursor = next;
  }
  return ids;
}

/** Not the file's size, which stays while free pages are filled. */
async function storedBytes(t: Installation): Promise<number> {
  const used = "(page_count - freelist_count) * page_size as bytes";
  return (await runSql(t, `select ${used} from pragma_page_count, pragma_freelist_count, pragma_page_size`))[0].bytes;
}

function residentMb(pid: number): number {
  return Math.round(Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)])) / 1024);
}
