import { spawn } from "node:child_process";
import { appendFileSync, closeSync, fstatSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { SerialQueue } from "../../base/serial-queue.ts";
import { shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { makeDataFolder } from "../../setup/data-folder.ts";
import { isFolderLocked } from "../../store/folder-lock.ts";
import { serverClient } from "../connection.ts";
import { dataFolderFor, type GlobalOptions } from "../installation.ts";
import { warn } from "../output.ts";

/** Finds the server anew for each use, because it may have restarted on another port. */
export class Server {
  private readonly starts = new SerialQueue();

  constructor(private readonly options: GlobalOptions & { port: number }) {}

  /** Returns null while no server answers. */
  async find(): Promise<Client | null> {
    const api = (await serverClient(this.options))?.api;
    try {
      if (api) await unwrap(api.status.$get());
      return api ?? null;
    } catch (error) {
      if (error instanceof Problem && error.kind === "unavailable") return null;
      throw error;
    }
  }

  findOrStart(): Promise<Client> {
    return this.starts.run(async () => (await this.find()) ?? this.start());
  }

  /** The data folder's lock lets only one of several starts succeed, and the others then find that one. */
  private async start(): Promise<Client> {
    const { demo } = this.options;
    if (!demo && process.env.THROUGHLINE_URL) {
      const remedy = "Start it, or unset that variable to use a server on this machine.";
      throw new Problem("unavailable", "The server that THROUGHLINE_URL names cannot be reached.", remedy);
    }
    const dataFolder = makeDataFolder(dataFolderFor(this.options));
    // Another program may have the usual port, and any will do for an editor.
    const ports = [this.options.port, 0];
    for (const end = Date.now() + limits.serverStartMs; Date.now() < end; ) {
      if (isFolderLocked(dataFolder)) await delay(limits.lockRetryMs);
      else {
        const failure = await launch(dataFolder, [...(demo ? ["--demo"] : []), "--port", String(ports[0])]);
        if (failure !== null && !isFolderLocked(dataFolder)) ports.shift();
        if (ports.length === 0)
          throw new Problem("unavailable", `The server did not start. ${failure}`, "Try `throughline doctor`.");
      }
      const api = await this.find();
      if (api) return api;
    }
    const remedy = "End the command that holds it, or run `throughline serve` first, which lets commands share it.";
    throw new Problem("unavailable", `The data folder ${dataFolder} is in use, and no server answers for it.`, remedy);
  }
}

/** Resolves with null once the server is ready, or else with what it logged before it ended. */
async function launch(dataFolder: string, args: string[]): Promise<string | null> {
  const logFile = join(dataFolder, "server.log");
  const log = openSync(logFile, "a", 0o600);
  const logStart = fstatSync(log).size;
  const serve = [process.execPath, ...process.execArgv, ...process.argv.slice(1, 2), "serve", ...args];
  // The shell ends at once, so an editor that kills all its descendants does not find the server among them.
  const { stdout } = spawn("/bin/sh", ["-c", '"$@" & echo $!', "sh", ...serve], {
    detached: true,
    cwd: dataFolder,
    env: { ...process.env, THROUGHLINE_DATA: dataFolderFor({}) },
    stdio: ["ignore", "pipe", log],
  });
  closeSync(log);
  let pid: string | undefined;
  // The process id comes first, and then the server's greeting.
  for await (const line of stdout ? createInterface(stdout) : []) {
    if (pid === undefined) pid = line;
    else {
      stdout?.destroy();
      const note = `Started a server as process ${pid}. It runs until you end that process, and logs to ${logFile}.`;
      appendFileSync(logFile, `${note}\n`);
      warn(note);
      return null;
    }
  }
  return shorten(readFileSync(logFile).subarray(logStart).toString().trim(), limits.failureDetailChars);
}
