import type { LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import { type ClientTools, runsTool } from "../client-tools.ts";

/** The tools to offer: the embedder's, and the agent's own where it has asked for them and their names are free. */
export function offeredTools(
  own: LanguageModelV3FunctionTool[],
  clientTools: ClientTools | undefined,
): LanguageModelV3FunctionTool[] {
  if (!clientTools) return own;
  const kept = clientTools.builtInTools ? own.filter(({ name }) => !runsTool(clientTools, name)) : [];
  return [...kept, ...clientTools.tools.map((tool) => ({ type: "function" as const, ...tool }))];
}
