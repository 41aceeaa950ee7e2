import { once } from "node:events";
import type { Command } from "commander";
import type { Environment } from "../../chat/config.ts";
import type { RunningServer } from "../../server/serve.ts";
import { portOption } from "../options.ts";
import { print, warn } from "../output.ts";
import { readVariables } from "../service/variables-file.ts";
import { demoNotice, type GlobalOptions, openSite } from "../site.ts";

type ServeOptions = GlobalOptions & { port: number; host: string; variables?: Environment };

export function addServeCommand(program: Command): void {
  program
    .command("serve")
    .description("run the server and the web app")
    .addOption(portOption())
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--variables <file>", "add the NAME=value lines of a file to the environment", readVariables)
    .action((_, command: Command) => run(command.optsWithGlobals()));
}

async function run({ port, host, variables, ...global }: ServeOptions): Promise<void> {
  Object.assign(process.env, variables);
  const [{ serve }, { pino }, { webFolder }] = await Promise.all([
    import("../../server/serve.ts"),
    import("pino"),
    import("../../server/web-files.ts"),
  ]);
  const site = await openSite(global);
  try {
    const log = pino({ base: null }, process.stderr);
    const server = await serve({ ...site.options, port, host, log, webFolder });
    greet(server, host);
    await Promise.race(["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => once(process, signal)));
    // `npm start` passes on a Ctrl-C that the terminal has sent us already.
    process.on("SIGINT", () => {}).on("SIGTERM", () => {});
    await server.close();
  } finally {
    await site.close();
  }
}

function greet({ url, token, throughline }: RunningServer, host: string): void {
  const { demo, dataFolder, providers } = throughline.status();
  print(`Throughline is running. Open ${url}/?token=${encodeURIComponent(token)}\nIts data is in ${dataFolder}`);
  if (demo) print(demoNotice);
  const problem = providers.every(({ problem }) => problem) && providers[0]?.problem;
  if (problem) print(`${problem.detail} ${problem.remedy}`);
  if (!/^(127\.|localhost$|::1$)/.test(host)) {
    warn(
      "It listens beyond this machine without TLS, and its token lets anyone run commands. Put a TLS proxy in front.",
    );
  }
}
