import type { EngineDeps } from "../deps.ts";
import type { Workers } from "../worker/workers.ts";

/** What a request works with, from outside a chat's worker. */
export interface ApiDeps extends EngineDeps {
  workers: Workers;
}
