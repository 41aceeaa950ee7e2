import type { ChildProcess } from "node:child_process";
import type { z } from "zod";
import type { Environment } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import type { FileBlock } from "../../chat/message.ts";
import { describeIssues } from "../../chat/problem.ts";
import type { Access, Guard } from "../permissions/policy.ts";
import type { Sandbox } from "../sandbox.ts";

export interface ToolContext {
  folder: string;
  home: string;
  guards: { read?: Guard; edit?: Guard };
  env: Environment;
  /** Adds a command's shell to the session's processes. */
  adopt?(child: ChildProcess): void;
  sandbox?: Sandbox;
  signal: AbortSignal;
}

export type ToolOutput = string | { file: FileBlock; bytes: Uint8Array };

export interface Tool<Input = unknown> {
  name: string;
  description: string;
  /** The input is a plain JSON Schema where someone else checks it. */
  input: z.ZodType<Input> | { type: "object" };
  /** Preparing changes nothing. What `prepare` or `run` throws is told to the model. */
  prepare(input: Input, context: ToolContext): Promise<{ access: Access; run(): Promise<ToolOutput> }>;
}

export function defineTool<Input>(tool: Omit<Tool<Input>, "input"> & { input: z.ZodType<Input> }): Tool {
  return {
    ...tool,
    async prepare(input, context) {
      const parsed = tool.input.safeParse(input);
      if (!parsed.success) throw new Error(`The arguments do not fit ${tool.name}. ${describeIssues(parsed.error)}`);
      return tool.prepare(parsed.data, context);
    },
  };
}

/** Takes lines until a result is full, and says whether some were left. */
export async function takeLines(
  lines: Iterable<string> | AsyncIterable<string>,
  most = Number.POSITIVE_INFINITY,
): Promise<{ taken: string[]; more: boolean }> {
  const taken: string[] = [];
  let chars = 0;
  for await (const line of lines) {
    chars += line.length + 1;
    if (taken.length >= most || chars > limits.toolOutputChars) return { taken, more: true };
    taken.push(line);
  }
  return { taken, more: false };
}
