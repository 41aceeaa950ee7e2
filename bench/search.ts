import { startInstallation } from "../test/harness/installation.ts";
import { median, printTable } from "./figures.ts";
import { commonWord, makeUpHistory, rareWord } from "./made-up-history.ts";

const rounds = 60;

/** A search over HTTP in a history, beside the same in a tenth of it. BENCH_CHATS=20000 makes it a million messages. */
export async function benchSearch(): Promise<void> {
  const chats = Number(process.env.BENCH_CHATS ?? 2000);
  const [whole, tenth] = [await serverWith(chats), await serverWith(chats / 10)];
  const rows = [];
  for (const [name, q] of [
    ["a rare word", rareWord],
    ["a common word", commonWord],
    ["both", `${rareWord} ${commonWord}`],
  ]) {
    const times = new Map([whole, tenth].map((t) => [t, [] as number[]]));
    for (let round = 0; round < rounds; round++) {
      for (const [t, samples] of times) {
        const start = performance.now();
        await t.get(`/api/search?q=${q}`);
        samples.push(performance.now() - start);
      }
    }
    const [large = 0, small = 0] = [...times.values()].map(median);
    rows.push([name, `${large.toFixed(1)} ms`, `${small.toFixed(1)} ms`, (large / small).toFixed(2)]);
  }
  await Promise.all([whole.close(), tenth.close()]);
  const title = `Search in ${(chats * 50).toLocaleString("en")} messages, median of ${rounds}`;
  printTable(title, ["", "all", "a tenth", "ratio"], rows);
}

async function serverWith(chats: number): ReturnType<typeof startInstallation> {
  const t = await startInstallation({ server: "child" });
  const path = t.folder();
  makeUpHistory(path, chats, "talk");
  const { id } = await t.post("/api/imports", { path });
  while ((await t.get(`/api/imports/${id}?wait=60`)).status === "running");
  return t;
}
