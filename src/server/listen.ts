import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { codeOf, messageOf } from "../base/errors.ts";
import { Problem } from "../chat/problem.ts";

/** Gives the URL at which this machine reaches the server. */
export async function listen(server: Server, port: number, host: string): Promise<string> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    if (codeOf(error) === "EADDRINUSE") {
      throw new Problem(
        "conflict",
        `Port ${port} is in use.`,
        "Stop the program that holds it, or choose another with --port.",
      );
    }
    throw new Problem(
      "unavailable",
      `Cannot listen on ${host}:${port}: ${messageOf(error)}.`,
      "Check --host and --port.",
    );
  }
  const bound = server.address() as AddressInfo;
  const address = bound.address === "0.0.0.0" || bound.address === "::" ? "127.0.0.1" : bound.address;
  return `http://${address.includes(":") ? `[${address}]` : address}:${bound.port}`;
}
