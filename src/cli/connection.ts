import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import type { Command } from "commander";
import { silence } from "../base/logger.ts";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import { findConnection } from "../server/address.ts";
import { type Connection as Address, type Client, createClient } from "../server/client.ts";
import { hint } from "./hints.ts";
import { dataFolderFor, type GlobalOptions, prepareInstallation } from "./installation.ts";
import { print, printJson, warn } from "./output.ts";

export interface Connection extends GlobalOptions {
  api: Client;
  /** The address is for what the typed client does not cover. */
  address: Address;
  /** No server runs, so no other client can answer an approval. */
  isInProcess: boolean;
  /** Prints a result as JSON or as text, whichever was asked for. */
  report(value: unknown, text: string): void;
}

type Opened = Pick<Connection, "api" | "address" | "isInProcess"> & { close(): Promise<void> };

/** Makes a command's action, which gets the same API whether a server runs or not. */
export function connected<Args extends unknown[]>(
  action: (connection: Connection, ...args: Args) => Promise<void>,
): (this: Command, ...args: Args) => Promise<void> {
  return async function (...args) {
    const { demo, json } = this.optsWithGlobals<GlobalOptions>();
    const { close, ...opened } = await connect({ demo });
    const report = (value: unknown, text: string): void => (json ? printJson(value) : print(text));
    await action({ ...opened, demo, json, report }, ...args).finally(close);
  };
}

/**
 * Connects for one step of a command that runs on after it. `ifBusy` is for when another command has the data folder.
 */
export async function briefly<T>(
  global: GlobalOptions,
  ifBusy: "wait" | "refuse",
  step: (api: Client) => Promise<T>,
): Promise<T> {
  const { api, close } = await connect(global, ifBusy);
  return step(api).finally(close);
}

/**
 * Returns the client of the server that THROUGHLINE_URL names, or else of the one on the data folder, if there is one.
 */
export async function serverClient(global: GlobalOptions): Promise<(Address & { api: Client }) | null> {
  const address = await findConnection(
    dataFolderFor(global),
    process.env,
    global.demo ? undefined : process.env.THROUGHLINE_URL,
  );
  return address && { api: createClient(address), ...address };
}

async function connect(global: GlobalOptions, ifBusy: "wait" | "refuse" = "wait"): Promise<Opened> {
  for (let tries = 0; ; tries++) {
    const server = await serverClient(global);
    if (server) return { api: server.api, address: server, isInProcess: false, close: async () => {} };
    try {
      return await openInProcess(global);
    } catch (error) {
      if (ifBusy === "refuse" || !(error instanceof Problem && error.kind === "conflict")) throw error;
      if (tries === 0)
        warn(hint("Waiting for another command to finish. With `throughline serve` they run side by side."));
      await delay(limits.lockRetryMs);
    }
  }
}

async function openInProcess(global: GlobalOptions): Promise<Opened> {
  const [{ createThroughline }, { createApp }] = await Promise.all([
    import("../throughline.ts"),
    import("../server/app.ts"),
  ]);
  const installation = await prepareInstallation(global);
  // Turns that a server left queued are not this command's to run, or to interrupt when it ends.
  const throughline = await createThroughline({ ...installation.options, resumeQueues: false }).catch(async (error) => {
    await installation.close();
    throw error;
  });
  const token = randomUUID();
  const log = { ...silence, error: (fields: object, message: string) => console.error(message, fields) };
  const app = createApp(throughline, { token, log });
  const address: Address = { url: "http://localhost", token, fetch: async (input, init) => app.request(input, init) };
  return {
    api: createClient(address),
    address,
    isInProcess: true,
    close: () => throughline.close().finally(installation.close),
  };
}
