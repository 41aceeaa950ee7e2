import type { Services } from "./services.ts";
import type { Workers } from "./workers.ts";

/** What a request works with, from outside a chat's worker. Later layers are built on it too. */
export interface Core extends Services {
  workers: Workers;
}
