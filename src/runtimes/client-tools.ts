import type { ToolResultBlock } from "../chat/message.ts";

/** A tool as the model is told of it. */
export interface ToolDefinition {
  /** Up to 64 letters, digits, dashes and underscores. */
  name: string;
  description?: string;
  /** A JSON Schema of the type `object`. */
  inputSchema: object;
}

/**
 * A program that embeds Throughline and runs tools itself. The model sees them under their own names, they need no
 * approval, and the program's prompts reach the model as they are.
 */
export interface ClientTools {
  tools: readonly ToolDefinition[];
  /** When false, the agent has no other tool, and the session's instructions are its whole system prompt. */
  builtInTools: boolean;
  /**
   * Waits, for however long, for the program to run a call. Ask only once the reply that holds the call has been
   * emitted whole, with its usage: that is how the program learns of the calls beside it.
   */
  resultOf(callId: string, signal: AbortSignal): Promise<Pick<ToolResultBlock, "content" | "isError">>;
}

export function runsTool({ tools }: ClientTools, name: string): boolean {
  return tools.some((tool) => tool.name === name);
}
