import type { JSONSchema7, LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import { z } from "zod";
import { bash } from "./bash.ts";
import { edit } from "./edit.ts";
import { glob } from "./glob.ts";
import { grep } from "./grep.ts";
import { read } from "./read.ts";
import { defineTool, type Tool } from "./tool.ts";
import { write } from "./write.ts";

export const exitPlanMode = defineTool({
  name: "ExitPlanMode",
  description: "Only in plan mode: presents your finished plan, and asks the user to let you carry it out.",
  input: z.object({ plan: z.string().min(1).describe("The plan, in Markdown.") }),
  prepare: async ({ plan }) => ({
    access: { kind: "plan", plan },
    run: async () => "The user approved the plan. Carry it out.",
  }),
});

export const TodoStatus = z.enum(["pending", "in_progress", "completed"]);

/** The call in the log is the list, so the tool has nothing to store. */
export const todoWrite = defineTool({
  name: "TodoWrite",
  description:
    "Shows the user your list of steps, for work that takes several. Give the whole list again whenever a status changes.",
  input: z.object({ todos: z.array(z.object({ content: z.string().min(1), status: TodoStatus })) }),
  prepare: async () => ({ access: { kind: "tool", effect: "none" }, run: async () => "The list is shown." }),
});

/**
 * Names and arguments are Claude Code's, so that one history reads the same to every model. The list is the same in
 * every mode, because it is part of the cached prefix.
 */
export const tools: readonly Tool[] = [read, write, edit, grep, glob, bash, todoWrite, exitPlanMode];

export const toolDefinitions = tools.map(definitionOf);

export function definitionOf({ name, description, input }: Tool): LanguageModelV3FunctionTool {
  if (!(input instanceof z.ZodType)) return { type: "function", name, description, inputSchema: input };
  const { $schema: _, ...schema } = z.toJSONSchema(input, { target: "draft-7", io: "input" });
  return { type: "function", name, description, inputSchema: schema as JSONSchema7 };
}
