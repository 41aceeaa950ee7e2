import { OneAtATime } from "../chat/one-at-a-time.ts";
import { interruptRunningTurns } from "./recover.ts";
import type { Services } from "./services.ts";
import { Workers } from "./workers.ts";

/** What a request works with, from outside a chat's worker. Later layers are built on it too. */
export interface Core extends Services {
  workers: Workers;
  /** Retries and edits, by chat. */
  resends: OneAtATime;
}

/** Ends the turns that whoever last used the store left running. */
export async function startCore(services: Services): Promise<Core> {
  await services.store.write(interruptRunningTurns);
  return { ...services, workers: new Workers(services), resends: new OneAtATime() };
}
