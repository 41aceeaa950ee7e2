import { z } from "zod";
import { messageOf } from "../base/errors.ts";
import { limits } from "./limits.ts";
import { Problem, parse } from "./problem.ts";

const Text = z.string().refine((text) => !text.includes("\0"), "Must not hold a NUL");
const Texts = z.record(Text, Text);

const McpServer = z.union(
  [
    z.strictObject({
      type: z.literal("stdio").optional(),
      command: Text.min(1),
      args: z.array(Text).optional(),
      env: Texts.optional(),
    }),
    z.strictObject({ type: z.enum(["http", "sse"]), url: z.url({ protocol: /^https?$/ }), headers: Texts.optional() }),
  ],
  'Give {"command", "args", "env"}, or {"type": "http" or "sse", "url", "headers"}',
);

/** The servers are keyed by name, in the shape of an .mcp.json file's `mcpServers`. */
export const McpServers = z
  .record(z.string(), McpServer)
  .refine(
    (servers) => Object.keys(servers).every((name) => /^[\w-]{1,64}$/.test(name)),
    "Name a server with up to 64 letters, digits, dashes and underscores",
  )
  .refine(
    (servers) => JSON.stringify(servers).length <= limits.mcpServersChars,
    `Must be at most ${limits.mcpServersChars} characters as JSON`,
  );
export type McpServers = z.infer<typeof McpServers>;

/** Reads a whole .mcp.json, or its `mcpServers` alone. Blank text names none. */
export function parseMcpServers(text: string): McpServers {
  let value: { mcpServers?: unknown } | null;
  try {
    value = JSON.parse(text.trim() || "{}");
  } catch (error) {
    throw new Problem("invalid", `The MCP servers are not JSON: ${messageOf(error)}.`, "Correct them and try again.");
  }
  return parse(McpServers, value?.mcpServers ?? value);
}
