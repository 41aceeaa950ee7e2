import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { startCluster } from "../../test/harness/cluster.ts";
import { startInstallation } from "../../test/harness/installation.ts";
import { startPostgres } from "../../test/harness/postgres.ts";
import { note, report } from "./counts.ts";

// What the soak runs against. `disturb` does one harm, calls `meanwhile`, and undoes the harm.

const retry = { maxRetries: 4, firstPauseSeconds: 0.2 };

export async function oneServer(options, chance, isOnPostgres: boolean) {
  const postgres = isOnPostgres ? await startPostgres() : undefined;
  const env = { ...options.env, ...(postgres && { THROUGHLINE_DATABASE_URL: await postgres.newDatabase() }) };
  const t = await startInstallation({ ...options, server: "child", env, config: { retry } });
  const killAndStart = killer(chance);
  return {
    servers: [t],
    async disturb(meanwhile: () => void) {
      await killAndStart(t, meanwhile);
      note("kills");
    },
    close: () => t.close().finally(postgres?.close),
  };
}

export async function threeServers(options, chance) {
  const [postgres, leaseMs] = [await startPostgres(), 5000];
  const config = { cluster: { leaseSeconds: leaseMs / 1000 }, drainSeconds: 20, retry };
  const database = await postgres.newDatabase();
  const { nodes, close } = await startCluster({ ...options, server: "child", linked: true, config, database });
  const harms = {
    kills: killer(chance),
    async freezes(t, outage) {
      process.kill(t.pid, "SIGSTOP");
      await outage();
      process.kill(t.pid, "SIGCONT");
    },
    async cuts({ link }, outage) {
      link.cut();
      await outage();
      link.cut(false);
    },
    async "database crashes"(_, outage) {
      await postgres.crash();
      await outage();
      await postgres.start();
    },
    upgrades: (t) => t.restart("SIGTERM"),
  };
  return {
    servers: nodes,
    async disturb(meanwhile: () => void) {
      const [name, harm] = chance.pick(Object.entries(harms));
      // An outage is as often shorter than a lease as longer.
      await harm(chance.pick(nodes), () => Promise.all([meanwhile(), delay(chance.below(2 * leaseMs))]));
      note(name);
    },
    close: () => close().finally(postgres.close),
  };
}

/** Gives a function that kills a server and starts it again. Now and then it kills a start first, at any point of it. */
function killer(chance) {
  let lastStartMs = 0;
  return async (t, outage: () => unknown): Promise<void> => {
    await t.stop("SIGKILL");
    const orphans = processesOf(t);
    await outage();
    if (lastStartMs > 0 && chance.oneIn(4)) {
      const starting = t.cli(["serve", "--port", new URL(t.url).port]);
      // The first half of a start only loads code.
      await delay(lastStartMs * (0.5 + chance.below(60) / 100));
      starting.child.kill("SIGKILL");
      await starting;
      orphans.push(...processesOf(t));
      note("further kills during a start");
    }
    const startedAt = Date.now();
    await t.start();
    lastStartMs = Date.now() - startedAt;
    const left = processesOf(t).filter((pid) => orphans.includes(pid));
    report("processesLeft", left, "after a start");
  };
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
