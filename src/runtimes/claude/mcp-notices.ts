import type { McpServerStatus, Query } from "@anthropic-ai/claude-agent-sdk/core";
import type { NewEntry } from "../../chat/entry.ts";
import { describeMcpFailure } from "../failure.ts";
import type { SessionStart } from "../runtime.ts";
import { ownServerName } from "../server-tools.ts";
import { noticeEntry } from "../transcript.ts";

/** Tells the user, once in a session, of each MCP server that the binary could not start. */
export class McpNotices {
  private readonly told = new Set<string>();
  private readonly waiting: NewEntry[] = [];

  constructor(private readonly report: SessionStart["reportServer"]) {}

  /** The binary lists its servers at each turn's start, but gives the cause of a failure only when asked. */
  async check(servers: readonly { name: string; status: string }[], query: Query): Promise<void> {
    for (const { name, status } of servers)
      if (status === "connected" && name !== ownServerName) this.report?.(name, { state: status });
    if (servers.every(({ name, status }) => status === "connected" || this.told.has(name))) return;
    for (const server of await query.mcpServerStatus().catch(() => [])) {
      const cause = causeOf(server);
      const state = server.status === "needs-auth" ? "needs_sign_in" : server.status;
      if (state !== "pending") this.report?.(server.name, { state, detail: cause ?? undefined });
      if (cause === null || this.told.has(server.name)) continue;
      this.told.add(server.name);
      this.waiting.push(noticeEntry(describeMcpFailure(server.name, cause)));
    }
  }

  /** Call once the model has answered: a turn that has shown a notice can no longer go to another account. */
  take(): NewEntry[] {
    return this.waiting.splice(0);
  }
}

function causeOf({ status, error = "it did not start", config }: McpServerStatus): string | null {
  if (status === "needs-auth") return "it asks for a sign-in";
  if (status !== "failed") return null;
  // The binary names the transport where it means the command.
  return config && "command" in config ? error.replace("posix_spawn 'stdio'", () => config.command) : error;
}
