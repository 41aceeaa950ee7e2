import { isLoopback } from "../base/loopback.ts";
import type { CommandRun, Port } from "../chat/command-run.ts";

const endings: Record<CommandRun["status"], string> = {
  idle: "has not run",
  running: "is running",
  done: "succeeded",
  failed: "failed",
  stopped: "was stopped",
};

export function describeRun({ name, status, cause }: CommandRun): string {
  return `The command "${name}" ${endings[status]}.${cause ? ` ${cause}` : ""}`;
}

/**
 * Gives the port's address for someone who reaches the server at `serverHost`, or null if they cannot reach it. On
 * loopback it has another name than the server's, because a browser sends a host's cookies to all its ports.
 */
export function urlOfPort({ port, host, isLoopbackOnly }: Port, serverHost: string): string | null {
  const isHere = isLoopback(serverHost);
  if (isLoopbackOnly && !isHere) return null;
  const own = host?.includes(":") ? `[${host}]` : host;
  const isLocalhost = host === null ? isHere : host === "127.0.0.1" || host === "::1";
  const local = serverHost === "localhost" ? (own ?? "127.0.0.1") : "localhost";
  return `http://${isLocalhost ? local : (own ?? serverHost)}:${port}/`;
}

export function describeUnreachable({ port }: Port): string {
  return `Port ${port} listens on loopback only, so only the server's own machine can open it. For this device, have the command listen on 0.0.0.0.`;
}
