import { SerialQueue } from "../base/serial-queue.ts";
import type { Turn } from "../chat/turn.ts";
import type { Cluster } from "./cluster.ts";
import { interruptRunningTurns } from "./recover.ts";
import type { Services } from "./services.ts";
import { Workers } from "./workers.ts";

/** What a request works with, from outside a chat's worker. Later layers are built on it too. */
export interface Core extends Services {
  workers: Workers;
  /** Runs a job while no other of that name runs, on any server. */
  exclusively<T>(name: string, job: () => Promise<T>): Promise<T>;
  /** The turns that this start found running, and ended. */
  cutTurns: Turn[];
}

/** Ends the turns that this server left running when it last used the store. */
export async function startCore(services: Services, joinCluster?: (core: Core) => Promise<Cluster>): Promise<Core> {
  const jobs = new SerialQueue();
  const core: Core = Object.assign(services, {
    workers: new Workers(services),
    exclusively: <T>(name: string, job: () => Promise<T>) =>
      core.cluster?.exclusively(name, job) ?? jobs.run(job, name),
    cutTurns: [],
  });
  const stop = services.store.subscribe(null, (event) => {
    if (event.type === "turn" && event.turn.status === "interrupted") core.cutTurns.push(event.turn);
  });
  if (joinCluster) core.cluster = await joinCluster(core);
  else await services.store.write(interruptRunningTurns);
  stop();
  return core;
}
