import { z } from "zod";
import { limits } from "./limits.ts";

// The web app calls the shell "Terminal". In the code, a terminal is where the `resume` command runs Claude Code.

const Cells = z.number().int().min(1).max(limits.shellCells);

export const ShellSize = z.object({ cols: Cells, rows: Cells });
export type ShellSize = z.infer<typeof ShellSize>;

export const Shell = z.object({ folder: z.string(), isSandboxed: z.boolean() }).meta({ id: "Shell" });
export type Shell = z.infer<typeof Shell>;

/** What a device sends over the shell's socket. */
export const ShellInput = z.discriminatedUnion("type", [
  z.object({ type: z.literal("input"), text: z.string() }),
  ShellSize.extend({ type: z.literal("size") }),
  z.object({ type: z.literal("drawn"), end: z.number() }),
]);
export type ShellInput = z.infer<typeof ShellInput>;

export const ShellEvent = z
  .discriminatedUnion("type", [
    ShellSize.extend({ type: z.literal("size") }),
    z.object({
      type: z.literal("output"),
      text: z.string(),
      isReplay: z.boolean().meta({ description: "The text is the scrollback, and replaces what is on the screen." }),
      end: z.number().meta({ description: "Answer with `{type: 'drawn', end}`, or the output stops." }),
    }),
    z.object({ type: z.literal("ended"), cause: z.string() }),
  ])
  .meta({ id: "ShellEvent" });
export type ShellEvent = z.infer<typeof ShellEvent>;
