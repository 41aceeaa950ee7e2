import { z } from "zod";

export const ServerState = z.enum(["connected", "failed", "needs_sign_in", "disabled", "not_started"]);
export type ServerState = z.infer<typeof ServerState>;

/** Something that an agent gets from a file, or from its project's settings. It never holds a secret. */
export const LoadedItem = z.object({
  kind: z.enum(["instructions", "skill", "command", "subagent", "plugin", "hook", "rules", "mcp_server"]),
  name: z.string(),
  file: z.string().nullable().meta({ description: "Where it comes from. Null means the project's settings." }),
  state: ServerState.optional().meta({
    description: "An MCP server's state when a chat last used it. Any other item has one only if it failed to load.",
  }),
  detail: z.string().optional().meta({ description: "The cause of that state, or else what the item is for." }),
});
export type LoadedItem = z.infer<typeof LoadedItem>;

export type ServerReport = Pick<LoadedItem, "detail"> & { state: ServerState };

export const Loaded = z
  .object({ providers: z.array(z.object({ provider: z.string(), items: z.array(LoadedItem) })) })
  .meta({ id: "Loaded" });
export type Loaded = z.infer<typeof Loaded>;
