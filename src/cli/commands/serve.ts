import { once } from "node:events";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import { isLoopback } from "../../base/loopback.ts";
import { limits } from "../../chat/limits.ts";
import type { RunningServer } from "../../server/serve.ts";
import { dataFolderOf, serviceVariables } from "../../setup/data-folder.ts";
import { hint } from "../hints.ts";
import { demoNotice, type GlobalOptions, prepareInstallation } from "../installation.ts";
import { portOption } from "../options.ts";
import { print, warn } from "../output.ts";
import { readVariables } from "../service/variables-file.ts";

type ServeOptions = GlobalOptions & { port: number; host: string; variables?: string };

export function addServeCommand(program: Command): void {
  program
    .command("serve")
    .description("run the server and the web app")
    .addOption(portOption())
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--variables <file>", "add the NAME=value lines of a file to the environment")
    .action((_, command: Command) => run(command.optsWithGlobals()));
}

async function run({ port, host, variables, ...global }: ServeOptions): Promise<void> {
  if (variables !== undefined) Object.assign(process.env, readVariables(variables));
  const isService = variables !== undefined && resolve(variables) === join(dataFolderOf(process.env), serviceVariables);
  const [{ serve }, { pino }, { webFolder }] = await Promise.all([
    import("../../server/serve.ts"),
    import("pino"),
    import("../../server/web-files.ts"),
  ]);
  const installation = await prepareInstallation(global);
  try {
    // A log on a full disk must not end the server.
    const log = pino(
      { base: null },
      process.stderr.on("error", () => {}),
    );
    const server = await serve({ ...installation.options, port, host, log, webFolder });
    const stopped = Promise.race(["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => once(process, signal)));
    greet(server, host, await invitationTo(server, isService));
    const [signal] = await stopped;
    // `npm start` passes on a Ctrl-C that the terminal has sent us already.
    const hurry = new AbortController();
    process.on("SIGINT", () => hurry.abort()).on("SIGTERM", () => {});
    if (signal === "SIGTERM") {
      log.info({ drainMs: server.drainMs }, "waiting for running turns");
      setTimeout(() => hurry.abort(), server.drainMs).unref();
      await server.throughline.drain(hurry.signal);
    }
    await server.close();
  } finally {
    await installation.close();
  }
}

/** Output is often kept, so it never holds the token. A service's log, which nobody is waiting to read, gets no code. */
async function invitationTo({ url, throughline }: RunningServer, isService: boolean): Promise<string> {
  const command = hint("`throughline devices pair`");
  // A full disk must not keep the server from starting.
  const pairing = isService ? null : await throughline.devices.offerPairing(null).catch(() => null);
  if (!pairing) return `Throughline is running at ${url}/\n${command} makes a link that signs a browser in.`;
  const terms = `The link signs one browser in, within ${limits.pairingMs / 60_000} minutes. ${command} makes another.`;
  return `Throughline is running. Open ${url}/#pair=${pairing.code}\n${terms}`;
}

function greet({ token, throughline }: RunningServer, host: string, invitation: string): void {
  const { demo, dataFolder } = throughline.status();
  print(`${invitation}\nIts data is in ${dataFolder}`);
  if (demo) print(demoNotice);
  void throughline.checkSignIns().then(() => {
    const { providers } = throughline.status();
    const problem = providers.every(({ problem }) => problem) && providers[0]?.problem;
    if (problem) print(hint(`${problem.detail} ${problem.remedy}`));
  });
  if (isLoopback(host)) return;
  warn("It listens beyond this machine without TLS, and its token lets anyone run commands. Put a TLS proxy in front.");
  if (token.length < limits.safeTokenChars)
    warn("THROUGHLINE_TOKEN is short enough to guess. Unset it, or lengthen it.");
}
