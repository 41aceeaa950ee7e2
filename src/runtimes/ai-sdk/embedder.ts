import type { LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import { type Embedder, runsTool } from "../embedder.ts";

/** The tools to offer: the embedder's, and the agent's own where it has asked for them and their names are free. */
export function offeredTools(
  own: LanguageModelV3FunctionTool[],
  embedder: Embedder | undefined,
): LanguageModelV3FunctionTool[] {
  if (!embedder) return own;
  const kept = embedder.builtInTools ? own.filter(({ name }) => !runsTool(embedder, name)) : [];
  return [...kept, ...embedder.tools.map((tool) => ({ type: "function" as const, ...tool }))];
}
