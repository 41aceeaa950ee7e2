import type {
  CanUseTool,
  HookCallback,
  HookJSONOutput,
  Options,
  PermissionResult,
  PreToolUseHookInput,
} from "@anthropic-ai/claude-agent-sdk/core";
import { z } from "zod";
import { type ApprovalRequest, Question } from "../../chat/approval.ts";
import type { Keys } from "../../chat/keys.ts";
import { limits } from "../../chat/limits.ts";
import type { ToolCallBlock } from "../../chat/message.ts";
import { labelsOfKeys } from "../../chat/placeholders.ts";
import { messageOf } from "../../chat/problem.ts";
import { announce, askUser, type CallingTurn, judge } from "../permissions/gate.ts";
import { refusePlaceholder } from "../permissions/placeholder-check.ts";
import type { Access } from "../permissions/policy.ts";
import { accessOf, type BinaryCall, subjectOf } from "./tool-access.ts";

type Verdict = "allow" | "ask" | "deny";

/**
 * Puts each of the binary's tool calls before our policy. `canUseTool` alone would miss those that the binary's own
 * rules let through, so a hook judges every call first, and `canUseTool` only does the asking.
 */
export class ToolGate {
  /** The calls that the hook has judged, until their batch ends. */
  private readonly judged = new Map<string, { access: Access | null; isOurQuestion: boolean }>();
  /** The calls that the host knows to be running, and whether each has finished. */
  private readonly announced = new Map<string, boolean>();
  /** Those of the keys in results so far. The log may get a result only after the next call has been judged. */
  private readonly keyLabels = new Set<string>();

  constructor(
    private readonly session: Omit<CallingTurn, "signal">,
    private readonly plansFolder: string,
    /** Those that Anthropic must not get. */
    private readonly withheldKeys: Keys,
  ) {}

  get options(): Pick<Options, "hooks" | "canUseTool"> {
    const hear: HookCallback = async (input, _, { signal }) => {
      if (input.hook_event_name === "PreToolUse") return this.check(input, signal);
      const { keys } = this.session.start;
      for (const label of keys ? labelsOfKeys(keys, input) : []) this.keyLabels.add(label);
      const calls =
        input.hook_event_name === "PostToolBatch" ? input.tool_calls : "tool_use_id" in input ? [input] : [];
      for (const { tool_use_id: id = "" } of calls) {
        this.judged.delete(id);
        if (this.announced.has(id)) this.announced.set(id, true);
      }
      if (input.hook_event_name === "PostToolBatch") await this.reportFinished();
      if (input.hook_event_name !== "PostToolUse") return {};
      const updatedToolOutput = this.withheldKeys.blankAll(input.tool_response);
      if (updatedToolOutput === input.tool_response) return {};
      return { hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput } };
    };
    const hooks = [{ hooks: [hear], timeout: limits.toolHookSeconds }];
    return {
      hooks: { PreToolUse: hooks, PostToolUse: hooks, PostToolUseFailure: hooks, PostToolBatch: hooks },
      canUseTool: (...request) =>
        this.ask(...request).catch((error): PermissionResult => ({ behavior: "deny", message: messageOf(error) })),
    };
  }

  /** Not as soon as a call has finished, since the user's own hooks, such as a formatter, are then still at work. */
  private async reportFinished(): Promise<void> {
    for (const [id, hasFinished] of this.announced) {
      if (hasFinished && this.announced.delete(id)) await this.session.start.host.afterTool(id);
    }
  }

  private async check(hook: PreToolUseHookInput, signal: AbortSignal): Promise<HookJSONOutput> {
    const answer = (permissionDecision: Verdict, permissionDecisionReason?: string): HookJSONOutput => ({
      hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason },
    });
    try {
      const verdict = await this.verdictOn(hook, signal);
      return verdict ? answer(verdict) : {};
    } catch (error) {
      // The binary would run the call after a hook that failed.
      return answer("deny", messageOf(error));
    }
  }

  /** Null leaves the call to the binary. Rejects with the cause of a refusal. */
  private async verdictOn(hook: PreToolUseHookInput, signal: AbortSignal): Promise<Verdict | null> {
    await this.reportFinished();
    const { tool_use_id: id, tool_name: name, cwd } = hook;
    const own: BinaryCall = { name, input: Object(hook.tool_input), cwd };
    // The model can enter plan mode by itself.
    const narrowed = hook.permission_mode === "plan" ? ({ permissions: "plan" } as const) : {};
    const turn = { ...this.session, signal, settings: () => ({ ...this.session.settings(), ...narrowed }) };
    const access = await accessOf(turn, own, this.plansFolder);
    const decision = judge(turn, callOf(id, own), access ?? { kind: "tool", effect: "none", subject: subjectOf(own) });
    if (decision.kind === "refuse") throw new Error(decision.cause);
    if (access) await refusePlaceholder(turn.start, own.input, access, this.keyLabels);
    this.judged.set(id, { access, isOurQuestion: decision.kind === "ask" });
    if (decision.kind === "ask") {
      // Outside the folder the binary has places of its own, such as its memory and long results, and asks for the rest.
      const isOutside = access !== null && "place" in access && access.place.inFolder === null;
      return isOutside && !decision.isForced ? null : "ask";
    }
    if (!access) return null;
    await this.begin(turn, id, access);
    return "allow";
  }

  private async begin(turn: CallingTurn, id: string, access: Access): Promise<void> {
    if (await announce(turn, id, [access])) this.announced.set(id, false);
  }

  private async ask(...[name, input, options]: Parameters<CanUseTool>): Promise<PermissionResult> {
    const { signal, toolUseID: id } = options;
    const turn = { ...this.session, signal };
    const own: BinaryCall = { name, input, cwd: turn.start.bound.folder };
    const request = requestOf(id, own);
    if (request) {
      const { decision, reason, answers } = await turn.start.host.approve(request, signal);
      if (decision === "deny") throw new Error(reason ? `The user declined: ${reason}` : "The user declined.");
      return { behavior: "allow", updatedInput: request.kind === "question" ? { ...input, answers } : input };
    }

    // The wait for an answer is not the agent's time.
    if (this.announced.delete(id)) await turn.start.host.afterTool(id);
    const judged = this.judged.get(id);
    const known = judged ? judged.access : await accessOf(turn, own, this.plansFolder);
    const access = known ?? {
      kind: "tool",
      effect: /^(Web|Skill$|Agent$)/.test(name) ? "reads" : "changes",
      subject: subjectOf(own),
    };
    const decision = judge(turn, callOf(id, own), access);
    if (decision.kind === "refuse") throw new Error(decision.cause);
    // A hook of the user's may want a question where our policy needs none. Sensitive files are the policy's to judge.
    const isBinarysQuestion =
      known !== null && judged?.isOurQuestion === false && !/sensitive file/.test(options.decisionReason ?? "");
    const isWanted = options.matchedAskRule || (isBinarysQuestion && turn.settings().permissions !== "allow");
    const rules = decision.kind === "ask" && !options.suppressAlwaysAllowRule ? decision.rules : [];
    if (decision.kind === "ask" || isWanted) await askUser(turn, callOf(id, own), access, rules);
    await this.begin(turn, id, access);
    return { behavior: "allow", updatedInput: input };
  }
}

function callOf(id: string, { name, input }: BinaryCall): ToolCallBlock {
  return { type: "tool_call", id, name, input };
}

/** These two tools are themselves questions to the user. */
function requestOf(callId: string, { name, input }: BinaryCall): ApprovalRequest | null {
  if (name === "AskUserQuestion")
    return { kind: "question", callId, questions: z.array(Question).parse(input.questions) };
  return name === "ExitPlanMode" ? { kind: "plan", callId, plan: String(input.plan ?? "") } : null;
}
