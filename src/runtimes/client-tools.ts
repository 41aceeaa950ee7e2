import type { ToolResultBlock } from "../chat/message.ts";

/** The model is told this about a tool. */
export interface ToolDefinition {
  /** The name has up to 64 letters, digits, dashes and underscores. */
  name: string;
  description?: string;
  /** This is a JSON Schema of the type `object`. */
  inputSchema: object;
}

/**
 * A host, which is a program that embeds Throughline, runs these tools itself. The model sees them under their own
 * names, they need no approval, and the program's prompts reach the model as they are.
 */
export interface ClientTools {
  tools: readonly ToolDefinition[];
  /** When false, the agent has no other tool, and the session's instructions are its whole system prompt. */
  builtInTools: boolean;
  /**
   * Waits, for however long, for the program to run a call. Call it only once the reply that holds the call has been
   * emitted whole, with its usage: that is how the program learns of the calls beside it.
   */
  resultOf(callId: string, signal: AbortSignal): Promise<Pick<ToolResultBlock, "content" | "isError">>;
}

export function runsTool({ tools }: ClientTools, name: string): boolean {
  return tools.some((tool) => tool.name === name);
}
