import type { ApprovalRequest } from "../chat/approval.ts";

export type ToolRequest = Extract<ApprovalRequest, { kind: "tool" }>;

/** Returns true if the one rule on offer only spells out the command, which the user can already see. */
export function allowsExactCommand({ input, rules }: ToolRequest): boolean {
  const unescaped = (text: string): string => text.replaceAll("\\", "");
  return unescaped(rules.join()) === unescaped(`Bash(${Object(input).command})`);
}
