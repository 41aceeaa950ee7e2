// Harms servers with busy chats on the real binary, again and again, and counts what went wrong.
import { writeFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { parseArgs } from "node:util";
import { chanceOf } from "../test/simulation/chance.ts";
import { printTable } from "./figures.ts";
import { startClients } from "./soak/clients.ts";
import { startClock } from "./soak/clock.ts";
import { after, faults, happened, report, whenever } from "./soak/counts.ts";
import { startFollowedFiles } from "./soak/followed.ts";
import { startModel } from "./soak/model.ts";
import { startRefreshes } from "./soak/refreshes.ts";
import { oneServer, processesOf, threeServers } from "./soak/targets.ts";

/** A run of this many rounds proves nothing unless each of these has happened in it. */
const longRun = 30;
const required = [
  "turns done after a retry",
  "refreshes between turns",
  "refreshes in mid-turn",
  "refreshes booked",
  "followed prompts in their chats",
];
const stuckMs = 5 * 60_000;

const { values, positionals } = parseArgs({
  options: { cluster: { type: "boolean" }, postgres: { type: "boolean", default: false } },
  allowPositionals: true,
});
const rounds = Number(positionals[0] ?? 200);
const chance = chanceOf(positionals[1] ?? 1);
const clock = startClock();
const { servers, disturb, close } = await (values.cluster
  ? threeServers(clock.options, chance)
  : oneServer(clock.options, chance, values.postgres));
const [t] = servers;
process.once("exit", () => {
  if (process.env.SOAK_LOG) writeFileSync(process.env.SOAK_LOG, servers.flatMap(({ logs }) => logs).join(""));
  for (const server of servers) void server.stop("SIGKILL");
});
const stuck = setTimeout(() => {
  printCounts(`Stuck: a round has not ended. The servers' folders are kept, as in ${t.root}`);
  process.exit(1);
}, stuckMs);

const clients = await startClients(servers, chance);
const { chats } = clients;
const refreshes = startRefreshes(servers, chats, clock, chance);
const model = startModel(t, chats, refreshes, chance);
const followed = await startFollowedFiles(servers, clock, chance);
whenever("requests of turns", () => chance.oneIn(2) && followed.grow());

clients.drawBusyChats();
for (let round = 1; round <= rounds; round++) {
  await reachMoment();
  // A server takes a moment to read this, so the harm may find it reading.
  followed.grow();
  await delay(chance.below(400));
  clients.noteStages();
  await disturb(() => {
    followed.grow();
    clients.drawBusyChats();
  });
  model.checkRefusals();
  stuck.refresh();
  if (round % 20 === 0) console.error(`${round} rounds`, JSON.stringify({ ...happened, ...faults }));
}

await clients.finish();
for (const part of [clients, model, refreshes]) await part.check();
await followed.check(chats.map(({ id }) => id));
const verification = await t.post("/api/verifications");
if (!verification.ok) report("verificationsFailed", [JSON.stringify(verification)]);
for (const server of servers) await server.stop();
refreshes.checkDisk();
report("processesLeft", servers.flatMap(processesOf), "at the end");
report("neverHappened", rounds < longRun ? [] : required.filter((what) => !happened[what]));
await close();
clock.close();
clearTimeout(stuck);

printCounts(`${rounds} rounds`);
process.exitCode = Object.values(faults).every((count) => count === 0) ? 0 : 1;

/** The moment of a harm follows progress and not time, so that it comes at any point of a turn under any load. */
async function reachMoment(): Promise<void> {
  const resting = chats.filter(({ isBusy }) => !isBusy);
  let isRefreshDue = false;
  if (chance.oneIn(2)) for (const chat of resting) isRefreshDue ||= await refreshes.bringOn(chat);
  const moment = chance.weighted({ early: 1, later: 7, refresh: isRefreshDue ? 5 : 0 });
  if (moment === "early") await after("prompts acknowledged");
  else if (moment === "later") await after("requests of turns", 1 + chance.below(20));
  else await Promise.race([after("refreshes"), after("requests of turns", 20)]);
}

function printCounts(title: string): void {
  printTable(title, ["What happened", "Count"], Object.entries(happened).sort());
  printTable("Each must be 0", ["Fault", "Count"], Object.entries(faults));
}
