import { z } from "zod";

/** Something in a folder that runs a program or widens permissions once the folder is trusted. */
export const SetupItem = z.object({
  kind: z.enum(["hook", "mcp_server", "setting", "command", "git", "allow_rules", "unchecked"]).meta({
    description: "`command` is a slash command, a skill or a subagent. `unchecked` could not be read, and may be any.",
  }),
  file: z.string().meta({ description: "Its path from the folder." }),
  detail: z.string().meta({ description: "What it runs or allows." }),
});
export type SetupItem = z.infer<typeof SetupItem>;

export const FolderSetup = z.object({ folder: z.string(), items: z.array(SetupItem) }).meta({ id: "FolderSetup" });
export type FolderSetup = z.infer<typeof FolderSetup>;
