import type { z } from "zod";
import type { Access } from "./permissions/policy.ts";

/** Throughline's own tools run in the server, so an agent needs no credential to call it. */
export interface ServerTool {
  name: string;
  description: string;
  input: z.ZodObject;
  output: z.ZodObject;
  /** `destroys` ends or replaces something that was there. */
  effect: "reads" | "adds" | "destroys";
  /** Checks the input itself. Rejects with a `Problem`. */
  call(input: unknown, signal: AbortSignal): Promise<Record<string, unknown>>;
}

export const ownServerName = "throughline";

/**
 * Gives Claude Code's name for the tool, which every runtime uses, so that one history reads the same to every model.
 */
export function fullNameOf({ name }: Pick<ServerTool, "name">): string {
  return `mcp__${ownServerName}__${name}`;
}

/** These tools change chats, triggers and projects, but nothing in the working folder, so they need no checkpoint. */
export function accessOfServerTool({ effect }: ServerTool): Access {
  return { kind: "tool", effect: effect === "reads" ? "none" : "changes", writesNoFile: true };
}
