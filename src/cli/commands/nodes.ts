import { setTimeout as delay } from "node:timers/promises";
import type { Command } from "commander";
import { limits } from "../../chat/limits.ts";
import type { ServerNode } from "../../chat/node.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { type Connection, connected } from "../connection.ts";
import { only } from "../lookup.ts";
import { localTime, shortId, table, warn } from "../output.ts";

export function addNodeCommands(program: Command): void {
  const nodes = program.command("nodes").description("list and drain the servers that share the database");
  nodes.command("list", { isDefault: true }).description("list them, with their load").action(connected(list));
  nodes
    .command("drain <server>")
    .description("have one take no more turns, and wait until it can be stopped")
    .option("--no-wait", "return at once")
    .action(connected(drain));
  nodes.command("resume <server>").description("have a drained one take turns again").action(connected(resume));
}

async function listNodes(api: Client): Promise<ServerNode[]> {
  return (await unwrap(api.nodes.$get({ query: {} }))).items;
}

async function list({ api, report, isInProcess }: Connection): Promise<void> {
  // With SQLite, a command that works in process would list itself.
  const nodes = (await listNodes(api)).filter(({ current }) => !(current && isInProcess));
  const rows = nodes.map(({ id, name, state, version, chats, runningTurns, capacity, seenAt }) =>
    [shortId(id), name, state, version, chats, runningTurns, capacity, localTime(seenAt)].map(String),
  );
  const heads = ["SERVER", "NAME", "STATE", "VERSION", "CHATS", "RUNNING", "ROOM", "SEEN"];
  report(nodes, rows.length > 0 ? table(heads, rows) : "No server is running.");
}

async function setDraining(api: Client, typed: string, draining: boolean): Promise<ServerNode> {
  const nodes = await listNodes(api);
  const named = nodes.filter(({ name }) => name === typed);
  const matches =
    named.length > 0 ? named : nodes.filter(({ id, name }) => id.startsWith(typed) || name.startsWith(`${typed}:`));
  const { id } = only(matches, "server", typed, "nodes");
  return unwrap(api.nodes[":id"].$patch({ param: { id }, json: { draining } }));
}

async function drain({ api, report }: Connection, typed: string, { wait }: { wait: boolean }): Promise<void> {
  let node = await setDraining(api, typed, true);
  if (wait && node.runningTurns > 0) warn(`Waiting for its running turns: ${node.runningTurns}.`);
  while (wait && node.state === "draining") {
    await delay(limits.lockRetryMs);
    node = (await listNodes(api)).find(({ id }) => id === node.id) ?? { ...node, state: "stopped" };
  }
  report(
    node,
    node.state === "drained" ? `${node.name} is drained, and can be stopped.` : `${node.name} is ${node.state}.`,
  );
}

async function resume({ api, report }: Connection, typed: string): Promise<void> {
  const node = await setDraining(api, typed, false);
  report(node, `${node.name} takes turns again.`);
}
