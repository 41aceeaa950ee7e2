import type { ApprovalRequest } from "../../chat/approval.ts";
import type { ToolCallBlock } from "../../chat/message.ts";
import type { TurnSettings } from "../runtime.ts";
import { covers, rulesFor } from "./rules.ts";
import type { Access } from "./tool.ts";

type Decision = { kind: "allow" } | { kind: "ask"; request: ApprovalRequest } | { kind: "refuse"; cause: string };

/** `allow` is not decided here: the host answers such a request at once. */
export function decide(call: ToolCallBlock, access: Access, { permissions, allowRules }: TurnSettings): Decision {
  if (access.kind === "plan") {
    if (permissions !== "plan") return { kind: "refuse", cause: "Plan mode is off, so no plan needs approval. Go on." };
    return { kind: "ask", request: { kind: "plan", callId: call.id, plan: access.plan } };
  }
  if (access.kind === "hosted" && access.readsOnly) return { kind: "allow" };
  if (permissions === "plan" && access.kind !== "read") {
    return { kind: "refuse", cause: "Plan mode allows no change and no command. Present your plan with ExitPlanMode." };
  }

  const asked = { kind: "tool", callId: call.id, tool: call.name, input: call.input } as const;
  if (access.kind === "hosted") {
    return allowRules.includes(call.name)
      ? { kind: "allow" }
      : { kind: "ask", request: { ...asked, rules: [call.name] } };
  }
  const isInside = access.kind !== "command" && access.place.inFolder !== null;
  if (isInside && access.kind === "read") return { kind: "allow" };
  const rules = permissions === "acceptEdits" ? [...allowRules, "Edit(./**)"] : allowRules;
  if (rules.some((rule) => covers(rule, call.name, access))) return { kind: "allow" };
  return { kind: "ask", request: { ...asked, rules: rulesFor(access) } };
}
