import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { chanceOf } from "./chance.ts";
import { checkPromises } from "./checks.ts";
import { inSimulatedTime } from "./clock.ts";
import { Record } from "./record.ts";
import { caughtUp, stepsOf, weights } from "./steps.ts";
import { World } from "./world.ts";

const stepsPerRun = 36;

/** Plays one seed, and gives its record. */
export async function runSeed(seed, newDatabase) {
  const [chance, record, database] = [chanceOf(seed), new Record(), await newDatabase()];
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "throughline-")));
  const world = new World({ chance, record, database, folder });
  const steps = stepsOf(world);
  await inSimulatedTime(seed, database.awaited, async () => {
    for (let count = 0; count < stepsPerRun; count++) await steps[chance.weighted(weights)]();
    await comeToRest(world);
    await checkPromises(world);
  }).catch((error) => record.fault("The run threw", error));
  if (world.life) world.end(world.life);
  await database.close();
  rmSync(folder, { recursive: true, force: true });
  return record;
}

/** With no further harm, every turn must end. */
async function comeToRest(world) {
  world.faults.clear();
  world.isCalm = true;
  for (const { id } of world.record.chats.filter(({ isErased }) => !isErased)) {
    const open = () => world.call(({ turns }) => turns.list(id, { open: true, limit: 1 }));
    while ((await open()).items.length > 0) await delay(5000);
  }
  await caughtUp(world);
}
