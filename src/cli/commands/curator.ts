import { setTimeout as delay } from "node:timers/promises";
import type { Command } from "commander";
import type { Curator, CuratorChanges } from "../../chat/curator.ts";
import { limits } from "../../chat/limits.ts";
import { unwrap } from "../../server/client.ts";
import { type Connection, connected } from "../connection.ts";
import { exitCodes } from "../exit-codes.ts";
import { findProject } from "../lookup.ts";
import { onOrOff, waitMinutes } from "../options.ts";
import { costText, localTime } from "../output.ts";

export function addCuratorCommands(program: Command): void {
  const curator = program
    .command("curator")
    .description("keep a project's OVERVIEW.md, CHANGELOG.md and titles current");
  curator
    .command("show [project]", { isDefault: true })
    .description("show the curator of a project, by default that of the current folder")
    .action(connected(show));
  curator
    .command("set [project]")
    .description("change its settings")
    .option("--enabled <on|off>", "whether it runs by itself", onOrOff)
    .option("-m, --model <model>", "its model; '' takes the cheapest of the project's provider")
    .option("--quiet-minutes <minutes>", "how long after the last turn it runs", waitMinutes)
    .option("--start-with-overview <on|off>", "give new chats the overview", onOrOff)
    .action(connected(set));
  curator.command("run [project]").description("run it now, and wait for it").action(connected(run));
}

async function show(connection: Connection, project: string | undefined): Promise<void> {
  const { id } = await findProject(connection.api, project ?? ".");
  describe(connection, await unwrap(connection.api.projects[":id"].curator.$get({ param: { id } })));
}

async function set(connection: Connection, project: string | undefined, changes: CuratorChanges): Promise<void> {
  const { id } = await findProject(connection.api, project ?? ".");
  const json = changes.model === "" ? { ...changes, model: null } : changes;
  describe(connection, await unwrap(connection.api.projects[":id"].curator.$patch({ param: { id }, json })));
}

async function run(connection: Connection, project: string | undefined): Promise<void> {
  const { id } = await findProject(connection.api, project ?? ".");
  const route = connection.api.projects[":id"].curator;
  let curator = await unwrap(route.runs.$post({ param: { id } }));
  while (curator.running) {
    await delay(limits.progressPollMs);
    curator = await unwrap(route.$get({ param: { id } }));
  }
  describe(connection, curator);
  if (curator.error) process.exitCode = exitCodes.failed;
}

function describe({ report }: Connection, curator: Curator): void {
  const { enabled, quietMinutes, model, startWithOverview, running, nextRunAt, lastRunAt, error } = curator;
  const lines = [
    enabled ? `The curator runs once the project has been quiet for ${quietMinutes} min.` : "The curator is off.",
    `Model: ${model ?? "the cheapest of the project's provider"}. Cost so far: ${costText(curator)}.`,
    enabled && startWithOverview && "New chats start with OVERVIEW.md.",
    running && "It is running now.",
    lastRunAt && `Last run: ${localTime(lastRunAt)}${error ? `, failed. ${error}` : "."}`,
    nextRunAt && `Next run: ${localTime(nextRunAt)}, if a server is running.`,
  ];
  report(curator, lines.filter(Boolean).join("\n"));
}
