import { type Command, Option } from "commander";
import { Problem } from "../../chat/problem.ts";
import type { Permissions } from "../../chat/project.ts";
import { type Trigger, type TriggerChanges, TriggerEvent, type TriggerWithSecret } from "../../chat/trigger.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { splitEvents } from "../../wording/trigger.ts";
import { requireConsent } from "../confirm.ts";
import { type Connection, connected } from "../connection.ts";
import { exitCodes } from "../exit-codes.ts";
import { hint } from "../hints.ts";
import { allPages, findChat, findProject, named } from "../lookup.ts";
import { dollarAmount, permissionsOption, waitMinutes } from "../options.ts";
import { warn } from "../output.ts";
import { warnOfRetired } from "../retired-models.ts";
import { watchRestOfRun } from "../run-watch.ts";
import { describeTrigger, tableOfRuns, tableOfTriggers } from "../trigger-report.ts";
import { watchTurn } from "../watch-turn.ts";

/** False comes from a `--no-` option. */
type Settings = Omit<TriggerChanges, "model" | "permissions" | "githubEvents"> & {
  githubEvents?: string[] | false;
  model?: string | false;
  permissions?: Permissions | false;
  budget?: number | false;
};

export function addTriggerCommands(program: Command): void {
  const triggers = program.command("triggers").description("send prompts on a schedule, an event or a webhook");
  triggers.command("list", { isDefault: true }).description("list triggers").action(connected(list));
  withSettings(triggers.command("add <name> <prompt>"))
    .description("add a trigger, with one of --cron, --event and --webhook")
    .option("-p, --project <project>", "its project, by default that of the current folder", ".")
    .action(connected(add));
  withSettings(triggers.command("set <trigger>"))
    .description("change a trigger, named by its name or id")
    .option("--name <name>", "its name")
    .option("--prompt <text>", "what it sends")
    .option("--no-budget", "lift its budget")
    .option("--no-github-events", "fire on every GitHub event again")
    .option("--no-model", "follow the project's model again")
    .option("--no-permissions", "follow the project's permissions again")
    .action(connected((connection, name: string, settings: Settings) => change(connection, name, changesOf(settings))));
  const onOne = (
    verb: string,
    description: string,
    action: (connection: Connection, name: string) => Promise<void>,
  ): Command => triggers.command(`${verb} <trigger>`).description(description).action(connected(action));
  onOne("show", "show its settings and next runs", async (it, name) => show(it, await findTrigger(it.api, name)));
  onOne("run", "run it now, and print the reply", run);
  onOne("runs", "list its runs, newest first", runs);
  onOne("pause", "keep it from firing", (connection, name) => change(connection, name, { paused: true }));
  onOne("resume", "let it fire again", (connection, name) => change(connection, name, { paused: false }));
  onOne("secret", "replace the secret of its webhook", renewSecret);
  triggers
    .command("delete <trigger>")
    .description("delete it and its history; its chats stay")
    .option("-y, --yes", "do not ask")
    .action(connected(remove));
}

function withSettings(command: Command): Command {
  return command
    .option("--cron <line>", "a schedule, as in '30 9 * * MON-FRI'")
    .option("--time-zone <zone>", "of the schedule, by default the server's")
    .addOption(new Option("--event <event>", "something that happens in the project").choices(TriggerEvent.options))
    .option("--webhook", "a signed request")
    .option("--github-events <events>", "only these, as in push,pull_request.opened", splitEvents)
    .option("-m, --model <model>", "the model, by default the project's")
    .addOption(permissionsOption())
    .option("--budget <dollars>", "the most that one run may cost", dollarAmount)
    .addOption(new Option("--run-in <chat>", "a new chat each time, or one of its own").choices(["new", "standing"]))
    .addOption(new Option("--missed <rule>", "runs that fell due while no server ran").choices(["once", "skip"]))
    .addOption(new Option("--overlap <rule>", "a run while the one before still goes").choices(["skip", "queue"]))
    .option("--approval-minutes <minutes>", "how long a run waits for an approval", waitMinutes);
}

function changesOf({ model, permissions, budget, githubEvents, ...changes }: Settings): TriggerChanges {
  const orNull = <T>(value: T | false): T | null => (value === false ? null : value);
  return {
    ...changes,
    model: orNull(model),
    permissions: orNull(permissions),
    budgetUsd: orNull(budget),
    githubEvents: orNull(githubEvents),
  };
}

function listTriggers(api: Client): Promise<Trigger[]> {
  return allPages((query) => unwrap(api.triggers.$get({ query })));
}

async function findTrigger(api: Client, name: string): Promise<Trigger> {
  return named(await listTriggers(api), "trigger", name, "triggers");
}

async function list({ api, report }: Connection): Promise<void> {
  const all = await listTriggers(api);
  report(
    all,
    all.length > 0
      ? tableOfTriggers(all)
      : hint("No triggers yet. `throughline triggers add --help` says how to add one."),
  );
  await warnOfRetired(api, "triggers", all);
}

async function add(
  connection: Connection,
  name: string,
  prompt: string,
  options: Settings & { project: string },
): Promise<void> {
  const { api } = connection;
  const { project, ...settings } = options;
  const { id } = await findProject(api, project);
  const json = { ...changesOf(settings), name, prompt };
  await show(connection, await unwrap(api.projects[":id"].triggers.$post({ param: { id }, json })));
}

async function change(connection: Connection, name: string, json: TriggerChanges): Promise<void> {
  const { id } = await findTrigger(connection.api, name);
  await show(connection, await unwrap(connection.api.triggers[":id"].$patch({ param: { id }, json })));
}

async function renewSecret(connection: Connection, name: string): Promise<void> {
  const { id } = await findTrigger(connection.api, name);
  await show(connection, await unwrap(connection.api.triggers[":id"].secret.$post({ param: { id } })));
}

async function show({ api, report, isInProcess }: Connection, trigger: TriggerWithSecret): Promise<void> {
  const { cron, timeZone, paused } = trigger;
  const { nextRuns = [] } = cron && !paused ? await unwrap(api.schedule.$get({ query: { cron, timeZone } })) : {};
  report({ ...trigger, nextRuns }, describeTrigger(trigger, nextRuns));
  await warnOfRetired(api, "triggers", [trigger]);
  if (isInProcess && !paused)
    warn(hint("It fires only while a server runs: `throughline serve`, or `throughline service install`."));
}

async function run(connection: Connection, name: string): Promise<void> {
  const { api, report } = connection;
  const { id } = await findTrigger(api, name);
  const run = await unwrap(api.triggers[":id"].runs.$post({ param: { id }, header: {} }));
  if (run.status === "skipped") throw new Problem("conflict", `It was skipped. ${run.detail}`, "Try again later.");
  if (!run.chatId || !run.turnId) {
    if (run.status === "failed") process.exitCode = exitCodes.failed;
    return report(run, run.detail ?? "It is queued behind the run before it.");
  }
  const chat = await findChat(api, run.chatId);
  await watchTurn(connection, chat, await unwrap(api.turns[":id"].$get({ param: { id: run.turnId }, query: {} })));
  await watchRestOfRun(connection, run, chat.id);
}

async function runs({ api, report }: Connection, name: string): Promise<void> {
  const { id } = await findTrigger(api, name);
  const all = await allPages((query) => unwrap(api.triggers[":id"].runs.$get({ param: { id }, query })));
  report(all, all.length > 0 ? tableOfRuns(all) : "It has not run yet.");
}

async function remove({ api, report }: Connection, name: string, options: { yes?: boolean }): Promise<void> {
  const trigger = await findTrigger(api, name);
  await requireConsent(`Delete the trigger ${trigger.name} and its history of runs?`, options);
  await unwrap(api.triggers[":id"].$delete({ param: { id: trigger.id } }));
  report(trigger, `Deleted ${trigger.name}.`);
}
