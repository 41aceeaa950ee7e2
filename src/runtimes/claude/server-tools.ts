import type { Options } from "@anthropic-ai/claude-agent-sdk/core";
import { mcpServerOf } from "../mcp-server.ts";
import type { SessionStart } from "../runtime.ts";
import { fullNameOf, ownServerName } from "../server-tools.ts";

/** The binary keeps what these tools schedule in its own memory, which an eviction or a restart would lose. */
export const inMemoryTimerTools = ["ScheduleWakeup", "CronCreate", "CronDelete", "CronList"];

/** The calls travel over the binary's own pipes, so no token or port is involved. */
export function serverToolOptions({ tools = [], mcpServers }: SessionStart): Options {
  const server = { type: "sdk", name: ownServerName, instance: mcpServerOf(tools), alwaysLoad: true } as const;
  const reading = tools.filter(({ effect }) => effect === "reads");
  return {
    mcpServers: { ...mcpServers, [ownServerName]: server },
    // The SDK's option of this name prints a warning into the server's log, though skipping approval is the aim.
    extraArgs: { allowedTools: reading.map(fullNameOf).join() },
    disallowedTools: inMemoryTimerTools,
  };
}
