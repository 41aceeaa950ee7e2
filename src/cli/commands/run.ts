import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import { oneLine } from "../../base/text.ts";
import type { CommandRun, RunOutput } from "../../chat/command-run.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { unwrap } from "../../server/client.ts";
import { describeRun, describeUnreachable, urlOfPort } from "../../wording/runs.ts";
import { type Connection, connected } from "../connection.ts";
import { exitCodes } from "../exit-codes.ts";
import { findChat, findProject } from "../lookup.ts";
import { print, table, warn } from "../output.ts";
import { watchTurn } from "../watch-turn.ts";

type RunOptions = Partial<Record<"detach" | "output" | "stop" | "send", boolean>>;

export function addRunCommands(program: Command): void {
  program
    .command("run <chat> [name]")
    .description("run one of the project's named commands in a chat's folder, or list them")
    .addOption(new Option("--detach", "leave it running on the server").conflicts(["output", "stop", "send"]))
    .addOption(new Option("--output", "follow its last run, and start none").conflicts(["stop", "send"]))
    .addOption(new Option("--stop", "stop it").conflicts("send"))
    .option("--send", "send its last output to the agent")
    .action(connected(run));
  program.commands
    .find((command) => command.name() === "projects")
    ?.command("command <project> <name> <command>")
    .description("give a project a named command, such as test; an empty one removes it")
    .action(connected(setCommand));
}

async function setCommand({ api, report }: Connection, project: string, name: string, command: string): Promise<void> {
  const { id, runCommands: before } = await findProject(api, project);
  const index = before.findIndex((each) => each.name === name);
  if (!command && index === -1)
    throw new Problem("not_found", `The project has no command named ${JSON.stringify(name)}.`, "Check the name.");
  const runCommands = before.toSpliced(
    index === -1 ? before.length : index,
    1,
    ...(command ? [{ name, command }] : []),
  );
  const changed = await unwrap(api.projects[":id"].$patch({ param: { id }, json: { runCommands } }));
  report(changed, `The command "${name}" is ${command ? "saved" : "removed"}.`);
}

async function run(
  connection: Connection,
  chatName: string,
  name: string | undefined,
  options: RunOptions,
): Promise<void> {
  const { api, report, isInProcess } = connection;
  const chat = await findChat(api, chatName);
  if (name === undefined) {
    if (Object.keys(options).length > 0) throw new Problem("invalid", "No command is named.", "Add its name.");
    return list(connection, chat.id);
  }
  const [route, param] = [api.chats[":id"].runs[":name"], { id: chat.id, name: encodeURIComponent(name) }];
  if (options.send) return watchTurn(connection, chat, await unwrap(route.send.$post({ param })));
  if (options.detach && isInProcess)
    throw new Problem("unavailable", "No server runs that could keep it.", "Start one, or leave out --detach.");
  if (options.stop || options.detach) {
    const state = await unwrap(options.stop ? route.stop.$post({ param }) : route.$post({ param }));
    return report(state, describeRun(state));
  }
  const stop = (): void => void route.stop.$post({ param }).catch(() => {});
  if (!options.output) {
    await unwrap(route.$post({ param }));
    process.once("SIGINT", stop);
  }
  const read = (after?: number): Promise<RunOutput> =>
    unwrap(route.$get({ param, query: { after: after?.toString() } }));
  await follow(connection, read).finally(() => process.off("SIGINT", stop));
}

/** Prints a run's output and ports as they come, and sets the exit code by how it ended. */
async function follow(connection: Connection, read: (after?: number) => Promise<RunOutput>): Promise<void> {
  const told = new Set<string>();
  for (let after = 0; ; await sleep(limits.runPollMs)) {
    const { run: state, text, next } = await read(after);
    after = next;
    if (text && !connection.json) print(text.replace(/\n$/, ""));
    for (const place of placesOf(connection, state)) if (!told.has(place) && told.add(place)) warn(place);
    if (state.status === "running" || state.status === "idle") continue;
    process.exitCode = exitCodes[state.status];
    return connection.json ? connection.report(await read(), "") : warn(describeRun(state));
  }
}

function placesOf({ address }: Connection, { ports }: CommandRun): string[] {
  return ports.map((port) => urlOfPort(port, new URL(address.url).hostname) ?? describeUnreachable(port));
}

async function list(connection: Connection, id: string): Promise<void> {
  const [route, request] = [connection.api.chats[":id"], { param: { id }, query: {} }];
  const runs = await unwrap(route.runs.$get(request));
  const suggested = await unwrap(route["run-suggestions"].$get(request));
  const rows = [
    ...runs.items.map((each) => [each.name, each.status, oneLine(each.command)]),
    ...suggested.items.map(({ name, command }) => [name, "suggested", command]),
  ];
  const lines = [
    rows.length > 0 ? table(["Name", "State", "Command"], rows) : "The project has no named commands.",
    ...runs.items.flatMap((each) => placesOf(connection, each).map((place) => `${each.name}: ${place}`)),
  ];
  connection.report({ ...runs, suggestions: suggested.items }, lines.join("\n"));
}
