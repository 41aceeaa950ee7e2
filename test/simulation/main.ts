import { parseArgs } from "node:util";
import { newSqlite } from "./disk.ts";
import { simulatedPostgres } from "./postgres.ts";
import { runSeed } from "./run.ts";

const { values } = parseArgs({
  options: {
    from: { type: "string", default: "1" },
    seeds: { type: "string" },
    seed: { type: "string" },
    postgres: { type: "boolean" },
    "keep-going": { type: "boolean" },
  },
});
const [from, count] = values.seed ? [Number(values.seed), 1] : [Number(values.from), Number(values.seeds ?? 10_000)];
if (!Number.isInteger(from) || !(count > 0)) {
  console.error("Give whole numbers, as in --seed 7, or --from 1 --seeds 500.");
  process.exit(2);
}

const postgres = values.postgres && (await simulatedPostgres());
const replay = `npm run simulate --${postgres ? " --postgres" : ""} --seed`;
const totals = { seeds: count, failed: [], turns: 0, crashes: 0, failedWrites: 0, reasons: {}, met: {} };
const began = performance.now();
for (let seed = from; seed < from + count; seed++) {
  const record = await runSeed(seed, postgres ? postgres.newDatabase : newSqlite);
  if (values.seed) console.log(record.story().join("\n"));
  if (record.faults.length > 0) {
    // On PostgreSQL a replay may take another course.
    if (postgres && !values.seed) console.error(record.story().join("\n"));
    console.error(`Seed ${seed} failed: ${record.faults[0]}\nReplay it with: ${replay} ${seed}`);
    process.exitCode = 1;
    totals.failed.push(seed);
    if (!values["keep-going"]) break;
  }
  for (const prompt of record.prompts.values()) {
    const { reason } = record.turnOf(prompt)?.continuity ?? {};
    if (reason) totals.reasons[reason] = (totals.reasons[reason] ?? 0) + 1;
  }
  for (const what of record.met) totals.met[what] = (totals.met[what] ?? 0) + 1;
  totals.turns += record.prompts.size;
  totals.crashes += record.facts.filter(({ what }) => what === "crash").length;
  totals.failedWrites += record.facts.filter(({ what }) => what === "a write fails").length;
}
if (!values.seed) Object.assign(totals, { msPerSeed: Math.round((performance.now() - began) / count) });
if (postgres) await postgres.close();
if (!process.exitCode || values["keep-going"]) console.log(JSON.stringify(totals, null, 2));
