import type { Command } from "commander";
import { exitCodes } from "../exit-codes.ts";
import { hint } from "../hints.ts";
import type { GlobalOptions } from "../installation.ts";
import { portOption } from "../options.ts";
import { print, printJson } from "../output.ts";

export function addDoctorCommand(program: Command): void {
  program
    .command("doctor")
    .description("check Node, the Claude binary, Codex, keys, the data folder, the database and the port")
    .addOption(portOption())
    .action((_, command: Command) => run(command.optsWithGlobals()));
}

async function run(options: GlobalOptions & { port: number }): Promise<void> {
  const findings = await (await import("../checks.ts")).runChecks(options);
  if (options.json) printJson(findings);
  else {
    for (const { name, ok, detail, remedy } of findings)
      print(`${ok ? "ok  " : "FAIL"}  ${name}: ${detail}${remedy ? `\n      ${hint(remedy)}` : ""}`);
  }
  if (findings.some(({ ok }) => !ok)) process.exitCode = exitCodes.failed;
}
