import { PassThrough } from "node:stream";
import type { Options } from "@anthropic-ai/claude-agent-sdk/core";
import { messageOf } from "../../base/errors.ts";
import type { Command } from "../../chat/command.ts";
import { Problem } from "../../chat/problem.ts";
import type { SetupScope } from "../runtime.ts";
import type { Sandbox } from "../sandbox.ts";
import type { ClaudeConfig } from "./config.ts";
import { prepareConfigFolder } from "./config-folder.ts";
import { isOffered, launch } from "./launch.ts";
import { settingSourcesFor } from "./permission-settings.ts";

/** Starts the binary with no prompt, so no model is called, and with no hook or MCP server, so nothing else runs. */
export async function listCommands(
  config: ClaudeConfig,
  { folder, untrusted, userSetup }: SetupScope,
  sandbox?: Sandbox,
): Promise<Command[]> {
  const setup = sandbox ? undefined : userSetup;
  const options: Options = {
    cwd: folder,
    settingSources: settingSourcesFor({ untrusted, userSetup: setup }),
    env: untrusted?.env,
    settings: { disableAllHooks: true },
    strictMcpConfig: true,
    persistSession: false,
  };
  const binary = launch(config, null, new PassThrough({ objectMode: true }), options, {
    sandbox,
    folder: prepareConfigFolder(config, null, setup),
  });
  try {
    const commands = await binary.query.supportedCommands();
    return commands
      .filter(isOffered)
      .map(({ name, description, argumentHint, aliases }) => ({ name, description, argumentHint, aliases }));
  } catch (error) {
    throw new Problem(
      "unavailable",
      `Claude did not list its commands: ${messageOf(error)}.`,
      "Run `throughline doctor`.",
    );
  } finally {
    await binary.end("kill");
  }
}
