import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { shortestPauseMs } from "../../src/automation/warming/refresher.ts";
import { chanceOf } from "./chance.ts";
import { checkPromises } from "./checks.ts";
import { inSimulatedTime } from "./clock.ts";
import { newSqlite } from "./disk.ts";
import { featureWeights } from "./features.ts";
import { Record } from "./record.ts";
import { pool } from "./server.ts";
import { stepsOf, weights } from "./steps.ts";
import { compareTwins } from "./twins.ts";
import { World } from "./world.ts";

const stepsPerRun = 36;

/** A run with a few features goes deeper into each than one with all of them. */
const drawFeatures = (chance) => Object.keys(featureWeights).filter(() => chance.oneIn(3));
export const featuresOf = (seed) => drawFeatures(chanceOf(seed));

/** Plays one seed, and gives its record. */
export async function runSeed(seed, newDatabase = newSqlite) {
  const [chance, record, database] = [chanceOf(seed), new Record(), await newDatabase()];
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "throughline-")));
  const features = drawFeatures(chance);
  const odds = Object.assign({}, weights, ...features.map((name) => featureWeights[name]));
  const keepsWarm = seed % 10 === 3;
  const world = new World({ chance, record, database, folder, features, keepsWarm });
  const steps = stepsOf(world);
  await inSimulatedTime(seed, database.awaited, async () => {
    record.note(`features: ${features.join(", ")}`, null);
    for (let count = 0; count < stepsPerRun; count++) {
      // The steps after such a pause meet its refreshes.
      if (keepsWarm && count % 12 === 11) await delay(shortestPauseMs - chance.pick([0, 1000, 3000]));
      await steps[chance.weighted(odds)]();
    }
    await comeToRest(world, steps);
    if (features.includes("prepare") && chance.oneIn(2)) await compareTwins(world, steps);
    await world.caughtUp();
    await checkPromises(world);
  }).catch((error) => record.fault("The run threw", error));
  if (world.life) world.end(world.life);
  await database.close();
  rmSync(folder, { recursive: true, force: true });
  return record;
}

/** With no further harm, every turn must end, and then every agent. */
async function comeToRest(world, steps) {
  const { record, sessions } = world;
  world.faults.clear();
  world.isCalm = true;
  const chats = record.chats.filter(({ isErased }) => !isErased);
  for (const chat of chats) await steps.closeTerminal(chat);
  const deadline = Date.now() + 20 * pool.idleMs;
  for (let isAtWork = true; isAtWork; ) {
    while (await steps.answer());
    isAtWork = world.conversations.some(({ isCalling }) => isCalling) || sessions.size > 0;
    for (const chat of chats) {
      const { items } = await world.call(({ turns }) => turns.list(chat.id, { open: true, limit: 1 }));
      if (items.length > 0) await steps.release(chat);
      isAtWork ||= items.length > 0;
    }
    if (Date.now() > deadline) throw new Error(`It never comes to rest, and has ${sessions.size} agents left.`);
    if (isAtWork || sessions.size > 0) await delay(pool.idleMs + 10_000);
  }
}
