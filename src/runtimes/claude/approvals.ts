import type { CanUseTool, PermissionMode, PermissionUpdate } from "@anthropic-ai/claude-agent-sdk/core";
import { z } from "zod";
import { type ApprovalRequest, Question } from "../../chat/approval.ts";
import type { Permissions } from "../../chat/project.ts";
import type { SessionHost } from "../runtime.ts";

/** The binary refuses bypassPermissions to root, so `allow` asks as usual and the host says yes. */
export function permissionModeOf(permissions: Permissions): PermissionMode {
  return permissions === "ask" || permissions === "allow" ? "default" : permissions;
}

export function askHost(approve: SessionHost["approve"]): CanUseTool {
  return async (tool, input, { signal, toolUseID, suggestions = [], suppressAlwaysAllowRule }) => {
    const request = requestOf(tool, input, toolUseID, suppressAlwaysAllowRule ? [] : suggestions);
    const { decision, reason, answers } = await approve(request, signal);
    if (decision === "deny") {
      return { behavior: "deny", message: reason ? `The user declined: ${reason}` : "The user declined." };
    }
    return { behavior: "allow", updatedInput: request.kind === "question" ? { ...input, answers } : input };
  };
}

function requestOf(
  tool: string,
  input: Record<string, unknown>,
  callId: string,
  suggestions: PermissionUpdate[],
): ApprovalRequest {
  if (tool === "AskUserQuestion")
    return { kind: "question", callId, questions: z.array(Question).parse(input.questions) };
  if (tool === "ExitPlanMode") return { kind: "plan", callId, plan: String(input.plan ?? "") };
  return { kind: "tool", callId, tool, input, rules: rulesOf(suggestions) };
}

/** The rules that the terminal would offer. We keep them with the project, and write nothing into its folder. */
function rulesOf(suggestions: PermissionUpdate[]): string[] {
  const rules = suggestions.flatMap((update) =>
    update.type === "addRules" && update.behavior === "allow" ? update.rules : [],
  );
  if (rules.length > 0) {
    return rules.map(({ toolName, ruleContent }) =>
      ruleContent ? `${toolName}(${ruleContent.replace(/[\\()]/g, "\\$&")})` : toolName,
    );
  }
  const onlyEditsInside = suggestions.length > 0 && suggestions.every((update) => update.type === "setMode");
  return onlyEditsInside ? ["Edit(./**)"] : [];
}
