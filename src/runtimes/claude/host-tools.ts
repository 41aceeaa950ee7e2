import type { Options } from "@anthropic-ai/claude-agent-sdk/core";
import { fullNameOf, hostServerName } from "../host-tools.ts";
import { mcpServerOf } from "../mcp-server.ts";
import type { SessionStart } from "../runtime.ts";

/** The binary keeps what these schedule in its own memory, which an eviction or a restart would lose. */
const fleetingTimers = ["ScheduleWakeup", "CronCreate", "CronDelete", "CronList"];

/** The calls travel over the binary's own pipes, so no token or port is involved. */
export function hostToolOptions({ tools = [], mcpServers }: SessionStart): Options {
  const server = { type: "sdk", name: hostServerName, instance: mcpServerOf(tools), alwaysLoad: true } as const;
  return {
    mcpServers: { ...mcpServers, [hostServerName]: server },
    allowedTools: tools.filter(({ effect }) => effect === "reads").map(fullNameOf),
    disallowedTools: fleetingTimers,
  };
}
