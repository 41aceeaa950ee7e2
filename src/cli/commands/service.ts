import { existsSync, mkdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { type Command, Option } from "commander";
import { codeOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { isCloudVariable, isSignInVariable } from "../../runtimes/claude/sign-in-variables.ts";
import { findServer } from "../../server/address.ts";
import { readConfig } from "../../setup/config-file.ts";
import { dataFolderOf, makeDataFolder, serviceVariables } from "../../setup/data-folder.ts";
import { keyVariables } from "../../setup/secrets.ts";
import { exitCodes } from "../exit-codes.ts";
import { hint, ownCommand } from "../hints.ts";
import type { GlobalOptions } from "../installation.ts";
import { portOption } from "../options.ts";
import { print, printJson } from "../output.ts";
import type { InitSystem, Service } from "../service/init-system.ts";
import { launchd } from "../service/launchd.ts";
import { systemd } from "../service/systemd.ts";
import { keepVariables } from "../service/variables-file.ts";

const initSystems = { systemd, launchd };

/** Besides keys: what decides where requests go, and how an agent's commands behave. */
const carriedVariables =
  /^((ANTHROPIC|OPENAI)_BASE_URL|CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC|THROUGHLINE_DATABASE_URL|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|CODEX_(CA_CERTIFICATE|HOME)|(https?|all|no)_proxy|LANG|TZ)$/i;

/** The service's Claude must find the same login, cloud and set-up as the one in this shell. */
function signsClaudeIn(name: string): boolean {
  return isSignInVariable(name) || isCloudVariable(name) || /^CLAUDE_(SECURESTORAGE_)?CONFIG_DIR$/.test(name);
}

interface Options extends GlobalOptions {
  init: keyof typeof initSystems;
  port: number;
  host: string;
  print?: boolean;
}

export function addServiceCommands(program: Command): void {
  const service = program.command("service").description("keep the server running, under systemd or launchd");
  const add = (name: string, action: (init: InitSystem, options: Options) => Promise<void>): Command =>
    service
      .command(name, { isDefault: name === "status" })
      .addOption(
        new Option("--init <system>", "the init system")
          .choices(Object.keys(initSystems))
          .default(process.platform === "darwin" ? "launchd" : "systemd"),
      )
      .action((_, command: Command) => {
        const options = command.optsWithGlobals<Options>();
        return action(initSystems[options.init](process.env), options);
      });
  add("install", install)
    .description("start the server now and at every login, with this shell's PATH and keys")
    .addOption(portOption())
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--print", "print the service's definition, and change nothing");
  add("status", status).description("say whether it is installed and running");
  add("uninstall", uninstall).description("stop and remove the service; its data stays");
}

const inDataFolder = (name: string): string => join(dataFolderOf(process.env), name);

function serviceOf({ port, host, demo }: Options): Service {
  if (demo) throw new Problem("invalid", "The demo cannot be a service.", "Leave out --demo.");
  const program = [process.execPath, ...process.execArgv, realpathSync(process.argv[1] ?? "")];
  const command = [
    ...program,
    "serve",
    "--port",
    String(port),
    "--host",
    host,
    "--variables",
    inDataFolder(serviceVariables),
  ];
  const variables = { THROUGHLINE_DATA: dataFolderOf(process.env), PATH: process.env.PATH ?? "" };
  const unfit = [...command, ...Object.values(variables)].find((text) => /\p{Cc}/u.test(text));
  if (unfit === undefined) return { command, variables, logFile: inDataFolder("service.log") };
  throw new Problem("invalid", `${JSON.stringify(unfit)} holds a control character.`, "A service cannot take one.");
}

async function install(init: InitSystem, options: Options): Promise<void> {
  const service = serviceOf(options);
  if (options.print) return print(init.define(service));
  const dataFolder = makeDataFolder(dataFolderOf(process.env));
  const keys = keyVariables(readConfig(dataFolder));
  if (!init.isRunning() && (await findServer(dataFolder))) {
    throw new Problem("conflict", "A server is already running on this data folder.", "Stop it, and install again.");
  }
  const isCarried = (name: string): boolean =>
    keys.includes(name) || carriedVariables.test(name) || signsClaudeIn(name);
  const carried = Object.entries(process.env).flatMap(([name, value]): [string, string][] =>
    value && isCarried(name) ? [[name, value.trim()]] : [],
  );
  keepVariables(inDataFolder(serviceVariables), carried);
  await defineAndStart(init, service);

  const end = Date.now() + limits.serviceStartMs;
  while (!(await findServer(dataFolder)) && Date.now() < end) await delay(limits.lockRetryMs);
  await status(init, options);
}

async function defineAndStart(init: InitSystem, service: Service): Promise<void> {
  const isNew = !existsSync(init.file);
  try {
    mkdirSync(dirname(init.file), { recursive: true });
    writeFileSync(init.file, `${init.define(service)}\n`);
    await init.start();
  } catch (error) {
    if (isNew && existsSync(init.file)) rmSync(init.file);
    if (error instanceof Problem) throw error;
    throw new Problem(
      "unavailable",
      `${init.file} cannot be written (${codeOf(error)}).`,
      "Check its folder's permissions.",
    );
  }
}

async function status(init: InitSystem, { json }: Options): Promise<void> {
  const installed = existsSync(init.file);
  const url = installed && init.isRunning() ? await findServer(dataFolderOf(process.env)) : null;
  if (!url) process.exitCode = exitCodes.failed;
  if (json) return printJson({ installed, running: url !== null, url, file: init.file });
  if (!installed) return print(hint("The service is not installed. `throughline service install` does that."));
  const lines = [
    url ? `The service is running at ${url}.` : "The service is installed, but its server is not running.",
    `To sign a browser in: ${ownCommand("devices pair")}`,
    `Its definition: ${init.file}`,
    `Its keys: ${inDataFolder(serviceVariables)}`,
    init.advice({ logFile: inDataFolder("service.log") }),
  ];
  print(lines.join("\n"));
}

async function uninstall(init: InitSystem): Promise<void> {
  if (!existsSync(init.file)) return print("The service is not installed.");
  init.stop();
  rmSync(init.file);
  print(`The service is removed. Its data stays, and so do its keys in ${inDataFolder(serviceVariables)}`);
}
