import { z } from "zod";
import { limits } from "../../chat/limits.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { ServerTool } from "../../runtimes/server-tools.ts";
import type { Caller } from "./caller.ts";

export interface Tool<
  Who extends Caller = Caller,
  Input extends z.ZodObject = z.ZodObject,
  Output extends z.ZodObject = z.ZodObject,
> extends Omit<ServerTool, "call"> {
  input: Input;
  output: Output;
  run(caller: Who, input: z.output<Input>, signal: AbortSignal): Promise<z.input<Output>>;
}

export function defineTool<Input extends z.ZodObject, Output extends z.ZodObject, Who extends Caller = Caller>(
  tool: Tool<Who, Input, Output>,
): Tool<Who> {
  return tool;
}

/** The result holds only what the tool's schema names. */
export async function callTool<Who extends Caller>(
  tool: Tool<Who>,
  caller: Who,
  input: unknown,
  signal: AbortSignal,
): Promise<Record<string, unknown>> {
  if (caller.access.readOnly && tool.effect !== "reads") {
    throw new Problem("forbidden", `${tool.name} changes something, and you may only read.`, "Go on without it.");
  }
  return tool.output.parse(await tool.run(caller, parse(tool.input, input), signal));
}

export const paging = {
  limit: z.int().min(1).max(limits.pageItems).default(limits.toolPageItems),
  cursor: z.string().optional().describe("The `next` of the page before."),
};

export function pageOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; next: z.ZodNullable<z.ZodString> }> {
  return z.object({ items: z.array(item), next: z.string().nullable() });
}

export const projectId = z.string().optional().describe("May be left out where you can see only one project.");

export function projectOf({ access, home }: Caller, given: string | undefined): string {
  const id = given ?? home.projectId;
  if (id === undefined) throw new Problem("invalid", "projectId is missing.", "list_projects gives the ids.");
  access.requireProject(id);
  return id;
}
