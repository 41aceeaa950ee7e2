import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { startCluster } from "../test/harness/cluster.ts";
import { startInstallation } from "../test/harness/installation.ts";
import { startPostgres } from "../test/harness/postgres.ts";

// What the soak runs against. `disturb` does one harm, undoes it, and gives its name and the processes that outlived it.

export async function oneServer(isOnPostgres: boolean) {
  const postgres = isOnPostgres ? await startPostgres() : undefined;
  const env = postgres && { THROUGHLINE_DATABASE_URL: await postgres.newDatabase() };
  const t = await startInstallation({ server: "child", env });
  const close = () => t.close().finally(postgres?.close);
  return { servers: [t], disturb: async () => ["kills", await killAndStart(t, 0)], close };
}

export async function threeServers(chance) {
  const [postgres, leaseMs] = [await startPostgres(), 5000];
  const config = { cluster: { leaseSeconds: leaseMs / 1000 }, drainSeconds: 20 };
  const { nodes, close } = await startCluster({ server: "child", config, database: await postgres.newDatabase() });
  const harms = {
    kills: killAndStart,
    async freezes(t, ms) {
      process.kill(t.pid, "SIGSTOP");
      await delay(ms);
      process.kill(t.pid, "SIGCONT");
    },
    async cuts({ link }, ms) {
      link.cut();
      await delay(ms);
      link.cut(false);
    },
    async databaseCrashes(_, ms) {
      await postgres.crash();
      await delay(ms);
      await postgres.start();
    },
    upgrades: (t) => t.restart("SIGTERM"),
  };
  return {
    servers: nodes,
    async disturb() {
      const [name, harm] = chance.pick(Object.entries(harms));
      // As often shorter than a lease as longer.
      return [name, (await harm(chance.pick(nodes), chance.below(2 * leaseMs))) ?? 0];
    },
    close: () => close().finally(postgres.close),
  };
}

async function killAndStart(t, downMs: number): Promise<number> {
  await t.stop("SIGKILL");
  const orphans = processesOf(t);
  await delay(downMs);
  await t.start();
  return processesOf(t).filter((pid) => orphans.includes(pid)).length;
}

/** Found by their HOME, and not by the tag that the server itself goes by. */
export function processesOf({ home }): string[] {
  const environmentOf = (pid: string): string => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "latin1");
    } catch {
      return "";
    }
  };
  return readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && environmentOf(pid).includes(`HOME=${home}\0`));
}
