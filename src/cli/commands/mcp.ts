import { once } from "node:events";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import type { Command } from "commander";
import { messageOf } from "../../base/errors.ts";
import { Problem } from "../../chat/problem.ts";
import { accepted, unwrap } from "../../server/client.ts";
import { type Connection, connected } from "../connection.ts";
import { warn } from "../output.ts";

export function addMcpCommand(program: Command): void {
  program
    .command("mcp")
    .description("serve the MCP tools over stdio, to a client that starts this")
    .action(connected(relay));
}

/** Passes each message on to /mcp, so that the tools and a token's limits are the same either way. */
async function relay({ api, address, isInProcess }: Connection): Promise<void> {
  // A wrong token is better told now, in words, than as a failed handshake.
  await unwrap(api.status.$get());
  if (isInProcess) warn("No server runs, so this command holds the data folder, and its turns end with it.");
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  const stdio = new StdioServerTransport();
  const underWay = new Set<Promise<void>>();
  stdio.onerror = (error) => warn(`A line on stdin is no MCP message: ${messageOf(error)}`);
  stdio.onmessage = (message) => {
    const exchange: Promise<void> = answerTo(address, message)
      .then((answer) => answer && stdio.send(answer))
      .finally(() => underWay.delete(exchange));
    underWay.add(exchange);
  };
  await stdio.start();
  const ended = once(process.stdin, "end").then(() => Promise.all(underWay));
  await Promise.race([ended, once(process, "SIGTERM"), once(process, "SIGINT")]);
  await stdio.close();
}

/** Returns undefined for a notification. A request always gets an answer, even while the server is away. */
async function answerTo(address: Connection["address"], message: JSONRPCMessage): Promise<JSONRPCMessage | undefined> {
  const { url, token, fetch: send = fetch } = address;
  if (!("method" in message && "id" in message)) return undefined;
  const headers = {
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  try {
    const request = send(`${url.replace(/\/+$/, "")}/mcp`, { method: "POST", headers, body: JSON.stringify(message) });
    return (await (await accepted(request)).json()) as JSONRPCMessage;
  } catch (error) {
    const text = error instanceof Problem ? error.message : `The server's answer broke off: ${messageOf(error)}`;
    return { jsonrpc: "2.0", id: message.id, error: { code: -32_000, message: text } };
  }
}
