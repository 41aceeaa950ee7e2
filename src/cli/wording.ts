import { oneLine, shorten } from "../base/text.ts";
import type { ApprovalRequest } from "../chat/approval.ts";
import type { ToolCallBlock } from "../chat/message.ts";
import type { FolderSetup } from "../chat/trust.ts";
import type { Turn } from "../chat/turn.ts";
import { formatCount } from "../wording/amounts.ts";
import { setupKinds, withoutTrust } from "../wording/approval.ts";
import { callEndingOf } from "../wording/call-ending.ts";
import { asOurCall } from "../wording/other-tools.ts";
import { describePayer } from "../wording/payer.ts";
import { warnOfLimits } from "../wording/plan-limits.ts";
import { commandOf, patchOf, pathsOf } from "../wording/tool-calls.ts";
import { hint } from "./hints.ts";
import { costText } from "./output.ts";

/** How the terminal words a tool call, a request for approval and a turn's end. */

const lineChars = 120;

export function describeCall({ name, input }: Pick<ToolCallBlock, "name" | "input">): string {
  const fields: Record<string, unknown> = Object(asOurCall({ name, input }).input);
  const subject = patchOf({ name, input })
    ? pathsOf({ name, input }).join(", ")
    : commandOf({ name, input }) || (fields.file_path ?? fields.pattern ?? fields.url ?? fields.description);
  return brief(`${name} ${typeof subject === "string" ? subject : JSON.stringify(input)}`);
}

/** A result that is marked as an error. */
export function describeError(result: string): string {
  const ending = callEndingOf(result);
  return ending ? [`${ending.word}.`, ending.cause].filter(Boolean).join(" ") : result;
}

export function brief(text: string): string {
  return shorten(oneLine(text), lineChars);
}

/** The request is shown in full, since the user is to judge it. */
export function describeRequest(request: ApprovalRequest): string {
  if (request.kind === "plan") return `The agent proposes this plan:\n${request.plan}`;
  if (request.kind === "trust") return describeSetup(request);
  if (request.kind === "tool")
    return `The agent wants to use ${request.tool}:\n${JSON.stringify(request.input, null, 2)}`;
  return request.questions.map(describeQuestion).join("\n");
}

export function describeSetup({ folder, items }: FolderSetup): string {
  if (items.length === 0) return `${folder} holds nothing that would run by itself.`;
  const lines = items.map(({ kind, file, detail }) => `  ${setupKinds[kind]}, in ${file}: ${detail}`);
  return [`Trusting ${folder} lets these run or apply:`, ...lines, withoutTrust].join("\n");
}

export function describeQuestion({ question, options }: { question: string; options: { label: string }[] }): string {
  return [question, ...options.map(({ label }, index) => `  ${index + 1}. ${label}`)].join("\n");
}

/** Says nothing of the cause where the turn simply went on. */
export function describeEnd(turn: Turn): string {
  const { status, error, continuity: planned, usage, startedAt, budgetWarning, payer, planLimits } = turn;
  const tokens = `${formatCount(usage.cacheReadTokens)} cached, ${formatCount(usage.uncachedTokens)} uncached`;
  const continuity = planned?.attempts ? planned : null;
  const how = continuity ? `${continuity.kind} (${continuity.reason})` : startedAt && !planned ? "imported" : "not run";
  const lines: string[] = [];
  if (continuity && continuity.kind !== "delta" && continuity.kind !== "bootstrap") lines.push(continuity.cause);
  if (continuity?.kind === "flatten") lines.push(`The history went as ${continuity.payloadBytes} bytes of prose.`);
  if (continuity?.cacheMiss) lines.push(`Cache miss: ${continuity.cacheMiss.cause}`);
  if (budgetWarning && !error) lines.push(budgetWarning);
  const limitWarning = !error && warnOfLimits(planLimits, Date.now());
  if (limitWarning) lines.push(limitWarning);
  if (error) lines.push(error.detail, error.remedy);
  const cost = usage.estimatedCostUsd === null ? "cost unknown" : costText(usage);
  lines.push(`[${status} · ${how} · ${tokens} · ${cost}${payer ? ` · ${describePayer(payer)}` : ""}]`);
  return hint(lines.join("\n"));
}
