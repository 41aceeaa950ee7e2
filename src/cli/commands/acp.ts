import type { Command } from "commander";
import { portOption } from "../options.ts";

export function addAcpCommand(program: Command): void {
  program
    .command("acp")
    .description("be an editor's agent over stdio, starting a server on --port if none runs")
    .addOption(portOption())
    .action(async (_, command: Command) => {
      const [{ serveEditor }, { Server }] = await Promise.all([import("../acp/agent.ts"), import("../acp/server.ts")]);
      await serveEditor(new Server(command.optsWithGlobals()));
    });
}
