// Shows that the simulation can fail: each fault is planted in a bundle of the source, and must be caught.
// Arguments choose the faults whose names hold one of them.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { startBundling } from "./bundle.ts";
import { faults } from "./faults.ts";

const mostSeeds = 300;
const wanted = process.argv.slice(2).map((part) => part.toLowerCase());
const chosen = Object.entries(faults).filter(
  ([name]) => wanted.length === 0 || wanted.some((part) => name.toLowerCase().includes(part)),
);
if (chosen.length === 0) {
  console.error(`No fault has that name. Choose among these:\n${Object.keys(faults).join("\n")}`);
  process.exit(2);
}

const { bundle, close } = startBundling();
for (const [name, [firstSeed, ...edits]] of chosen) {
  const verdict = await search(name, firstSeed, edits).catch((error) => ({ why: error.message }));
  console.log(`${verdict.seed ? "caught" : "MISSED"}  ${name}\n        ${verdict.why}`);
  if (!verdict.seed) process.exitCode = 1;
}
close();

async function search(name, firstSeed, edits) {
  const sources = new Map();
  for (let index = 0; index < edits.length; index += 3) {
    const [path, before, after] = edits.slice(index);
    const source = sources.get(resolve(path)) ?? readFileSync(path, "utf8");
    if (!source.includes(before)) throw new Error(`${path} has changed. Plant this afresh.`);
    sources.set(resolve(path), source.replace(before, after));
  }
  const { featuresOf, runSeed } = await import(pathToFileURL(await bundle("run.ts", sources)).href);
  const feature = name.match(/^(\w+):/)?.[1];
  for (let seed = firstSeed; seed < firstSeed + mostSeeds; seed++) {
    if (feature && !featuresOf(seed).includes(feature)) continue;
    const [breach] = (await runSeed(seed)).faults;
    if (breach) return { seed, why: `Seed ${seed} failed: ${breach.split("\n")[0].slice(0, 150)}` };
  }
  return { why: `${mostSeeds} seeds passed.` };
}
