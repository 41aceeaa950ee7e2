import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { shortestPauseMs } from "../../src/automation/warming/refresher.ts";
import { limits } from "../../src/chat/limits.ts";
import { chanceOf } from "./chance.ts";
import { checkPromises } from "./checks.ts";
import { inSimulatedTime } from "./clock.ts";
import { newSqlite } from "./disk.ts";
import { featureWeights } from "./features.ts";
import { chatsOfFile, checkFollowed } from "./followed-checks.ts";
import { Record } from "./record.ts";
import { pool } from "./server.ts";
import { stepsOf, weights } from "./steps.ts";
import { compareTwins } from "./twins.ts";
import { World } from "./world.ts";

const stepsPerRun = 36;

/** A run with a few features goes deeper into each than one with all of them. */
export function featuresOf(seed, chance = chanceOf(seed)) {
  // Followed files are drawn apart, so that a seed without them keeps the course for which faults.ts names it.
  const apart = chanceOf(`${seed} follows`);
  return Object.keys(featureWeights).filter((name) => (name === "followed" ? apart : chance).oneIn(3));
}

/** Plays one seed, and gives its record. */
export async function runSeed(seed, newDatabase = newSqlite) {
  const [chance, record, database] = [chanceOf(seed), new Record(), await newDatabase()];
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "throughline-")));
  const features = featuresOf(seed, chance);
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
    if (world.files.length > 0 && chance.oneIn(4)) await steps.spoilQuietMark();
    await comeToRest(world, steps);
    if (features.includes("prepare") && chance.oneIn(2)) await compareTwins(world, steps);
    await world.caughtUp();
    await checkPromises(world);
    for (const file of world.files) await checkFollowed(world, file);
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
  if (world.files.length > 0) await steps.writeOutFiles();
  const deadline = Date.now() + 20 * pool.idleMs;
  for (let isAtWork = true; isAtWork; ) {
    while (await steps.answer());
    isAtWork = world.conversations.some(({ isCalling }) => isCalling) || sessions.size > 0;
    for (const chat of chats) {
      const { items } = await world.call(({ turns }) => turns.list(chat.id, { open: true, limit: 1 }));
      if (items.length > 0) await steps.release(chat);
      isAtWork ||= items.length > 0;
    }
    for (const file of world.files) {
      isAtWork ||= Date.now() < file.changedAt + limits.followedQuietMs + 5000;
      for (const { id } of await chatsOfFile(world, file))
        isAtWork ||= (await world.call(({ turns }) => turns.list(id, { open: true, limit: 1 }))).items.length > 0;
    }
    if (Date.now() > deadline) throw new Error(`It never comes to rest, and has ${sessions.size} agents left.`);
    if (isAtWork || sessions.size > 0) await delay(pool.idleMs + 10_000);
  }
}
