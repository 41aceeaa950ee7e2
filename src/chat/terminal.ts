import { z } from "zod";

/** The file in the copy's folder that hands over a saved key, since no route may. Its reader removes it. */
export const savedKeyFile = "key";

/** How to start Claude Code on a chat's copy. It holds no key. */
export const Terminal = z
  .object({
    folder: z.string().meta({ description: "Where to start it." }),
    location: z.string().meta({ description: "The copy's folder. Whoever cannot see it is on another machine." }),
    args: z.array(z.string()),
    env: z.record(z.string(), z.string()),
    keyVariable: z
      .string()
      .nullable()
      .meta({ description: "The variable that holds the key of the chat's account, or `Settings`." }),
    tokens: z
      .object({ variables: z.array(z.string()), settingsFolder: z.string() })
      .optional()
      .meta({
        description:
          "The account's other secret variables. Each is in that folder's settings.json, or in the environment.",
      }),
  })
  .meta({ id: "Terminal" });
export type Terminal = z.infer<typeof Terminal>;

export const NewTerminal = z.strictObject({
  pid: z.int().positive().meta({ description: "A process on the server's machine. The chat is held while it lives." }),
});
export type NewTerminal = z.infer<typeof NewTerminal>;

/** Where a runtime put a chat's copy, and how long that was before the terminal added to it. */
export interface TerminalCopy {
  sessionId: string;
  configFolder: string | null;
  bytes: number;
}
