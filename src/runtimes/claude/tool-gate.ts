import type {
  CanUseTool,
  HookCallbackMatcher,
  HookInput,
  HookJSONOutput,
  Options,
  PermissionResult,
  PreToolUseHookInput,
} from "@anthropic-ai/claude-agent-sdk/core";
import { z } from "zod";
import { messageOf } from "../../base/errors.ts";
import { type ApprovalRequest, Question } from "../../chat/approval.ts";
import { limits } from "../../chat/limits.ts";
import type { ToolCallBlock } from "../../chat/message.ts";
import type { Keys } from "../../text/keys.ts";
import { labelsOfKeys } from "../../text/placeholders.ts";
import { type CallingTurn, decideCall, reportToolStart, requestApproval } from "../permissions/gate.ts";
import { refusePlaceholder } from "../permissions/placeholder-check.ts";
import type { Access } from "../permissions/policy.ts";
import type { TurnSettings } from "../runtime.ts";
import type { ConfigFolder } from "./config-folder.ts";
import { HookRuns } from "./hook-runs.ts";
import { rulesForOwnFiles, rulesForSetupFiles } from "./permission-settings.ts";
import { checkShellLines } from "./shell-lines.ts";
import { accessOf, type BinaryCall, subjectOf } from "./tool-access.ts";

/** With "recheck" the policy allows the call, but must see it again as a user's hook has rewritten it. */
type Verdict = "allow" | "ask" | "deny" | "recheck";

/** This tells our own "recheck" from a user's hook that requires approval. */
const recheckReason = "Throughline checks the call's final input.";

/**
 * Puts each of the binary's tool calls before our policy. `canUseTool` alone would miss those that the binary's own
 * rules let through, so a hook checks every call first, and `canUseTool` only requests approval.
 */
export class ToolGate {
  /** The hook's decisions are kept until their batch of calls ends. */
  private readonly decided = new Map<
    string,
    { hook: PreToolUseHookInput; policyAsks: boolean; isApproved?: boolean }
  >();
  /** The engine knows these calls to be running. The value says whether each has finished. */
  private readonly started = new Map<string, boolean>();
  /** These label the keys in results so far. The log may get a result only after the next call has been checked. */
  private readonly keyLabels = new Set<string>();

  readonly hookRuns = new HookRuns();
  private readonly configFolder: string;
  private readonly ownRules: string[];

  constructor(
    private readonly session: Omit<CallingTurn, "signal">,
    folder: ConfigFolder,
    /** Anthropic must not get these keys. */
    private readonly withheldKeys: Keys,
    /** Hooks that are not ours run at these events, and may allow whatever we leave to the binary. */
    private readonly foreignHooks: ReadonlySet<string>,
  ) {
    this.configFolder = folder.path;
    this.ownRules = [...rulesForOwnFiles(folder.path, session.start.bound.folder), ...rulesForSetupFiles(folder)];
  }

  get options(): Pick<Options, "hooks" | "canUseTool" | "includeHookEvents"> {
    const hooks: HookCallbackMatcher[] = [
      { hooks: [(hook, _, { signal }) => this.handleHook(hook, signal)], timeout: limits.toolHookSeconds },
    ];
    return {
      includeHookEvents: this.foreignHooks.has("PreToolUse"),
      hooks: {
        UserPromptExpansion: hooks,
        PreToolUse: hooks,
        PostToolUse: hooks,
        PostToolUseFailure: hooks,
        PostToolBatch: hooks,
      },
      canUseTool: (...request) =>
        this.canUseTool(...request).catch(
          (error): PermissionResult => ({ behavior: "deny", message: messageOf(error) }),
        ),
    };
  }

  /** The binary goes ahead after a hook that failed, so a check's error becomes its refusal. */
  private async handleHook(hook: HookInput, signal: AbortSignal): Promise<HookJSONOutput> {
    switch (hook.hook_event_name) {
      case "UserPromptExpansion": {
        const use = { name: hook.command_name, args: hook.command_args, cwd: hook.cwd };
        return checkShellLines(this.turnOf(signal, hook), use, this.configFolder).then(
          () => ({}),
          (error) => ({ decision: "block", reason: messageOf(error) }),
        );
      }
      case "PreToolUse":
        return this.verdictOn(hook, signal).then(
          (verdict) => (verdict ? answerOf(verdict) : {}),
          (error) => answerOf("deny", messageOf(error)),
        );
      case "PostToolUse": {
        this.noteFinished(hook, [hook]);
        const updatedToolOutput = this.withheldKeys.redactAll(hook.tool_response);
        if (updatedToolOutput === hook.tool_response) return {};
        return { hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput } };
      }
      case "PostToolUseFailure":
        this.noteFinished(hook, [hook]);
        break;
      case "PostToolBatch":
        this.noteFinished(hook, hook.tool_calls);
        if (this.decided.size === 0) this.hookRuns.endBatch();
        await this.reportFinished();
    }
    return {};
  }

  private turnOf(signal: AbortSignal, hook?: HookInput): CallingTurn {
    const settings = (): TurnSettings => {
      const now = this.session.settings();
      // The model can enter plan mode by itself.
      const permissions = hook?.permission_mode === "plan" ? "plan" : now.permissions;
      return { ...now, permissions, allowRules: [...now.allowRules, ...this.ownRules] };
    };
    return { ...this.session, signal, settings };
  }

  private noteFinished(hook: HookInput, calls: { tool_use_id: string }[]): void {
    const { keys } = this.session.start;
    for (const label of keys ? labelsOfKeys(keys, hook) : []) this.keyLabels.add(label);
    for (const { tool_use_id: id } of calls) {
      this.decided.delete(id);
      if (this.started.has(id)) this.started.set(id, true);
    }
  }

  /**
   * Calls are reported late, since the user's own hooks, such as a formatter, still run just after a call has finished.
   */
  private async reportFinished(): Promise<void> {
    for (const [id, hasFinished] of this.started) {
      if (hasFinished && this.started.delete(id)) await this.session.start.engine.afterTool(id);
    }
  }

  /** Null leaves the call to the binary. Rejects with the cause of a refusal. */
  private async verdictOn(hook: PreToolUseHookInput, signal: AbortSignal): Promise<Verdict | null> {
    await this.reportFinished();
    const { tool_use_id: id, tool_name: name, cwd } = hook;
    // Hiding the tool instead would cost every older chat its cache.
    if (name === "ListAgents") throw new Error("This tool is off, since it would name other projects' folders.");
    if (this.foreignHooks.has("PreToolUse")) await this.hookRuns.settle(name, signal);
    const own: BinaryCall = { name, input: Object(hook.tool_input), cwd };
    const turn = this.turnOf(signal, hook);
    const access = await accessOf(turn, own, this.configFolder);
    const mayBeOverruled = this.foreignHooks.has("PreToolUse") || this.foreignHooks.has("PermissionRequest");
    const effect = mayBeOverruled && name.startsWith("Web") ? "reads" : "none";
    const assumed = access ?? { kind: "tool", effect, subject: subjectOf(own) };
    const decision = decideCall(turn, callOf(id, own), assumed);
    if (decision.kind === "refuse") throw new Error(decision.cause);
    if (name === "Skill") {
      const use = { name: String(own.input.skill), args: String(own.input.args ?? ""), cwd };
      await checkShellLines(turn, use, this.configFolder);
    }
    if (access) await refusePlaceholder(turn.start, own.input, access, this.keyLabels);
    this.decided.set(id, { hook, policyAsks: decision.kind === "ask" });
    if (decision.kind === "ask") {
      // Outside the folder the binary allows some paths of its own, such as a skill's files, and asks about the rest.
      const isOutside = access !== null && "target" in access && access.target.inFolder === null;
      const isLeftToBinary = isOutside && (!mayBeOverruled || isScratchFile(access.target.path));
      if (isLeftToBinary && !decision.isForced) return null;
      if (!this.foreignHooks.has("PermissionRequest")) return "ask";
      // Such a hook would answer in the user's place, so the user is asked before the binary gets that far.
      const inTime = AbortSignal.any([signal, AbortSignal.timeout(limits.toolHookSeconds * 900)]);
      await requestApproval({ ...turn, signal: inTime }, callOf(id, own), assumed, decision);
      this.decided.set(id, { hook, policyAsks: true, isApproved: true });
      await this.begin(turn, id, assumed);
      return "allow";
    }
    // A PermissionRequest hook could answer the second check before us.
    const canRecheck = this.hookRuns.hasRewritten && !this.foreignHooks.has("PermissionRequest");
    if (canRecheck && (access ? access.kind !== "tool" : name === "WebFetch")) return "recheck";
    if (!access) return null;
    await this.begin(turn, id, access);
    return "allow";
  }

  private async begin(turn: CallingTurn, id: string, access: Access): Promise<void> {
    if (await reportToolStart(turn, id, [access])) this.started.set(id, false);
  }

  private async canUseTool(...[name, input, options]: Parameters<CanUseTool>): Promise<PermissionResult> {
    const { signal, toolUseID: id } = options;
    const decided = this.decided.get(id);
    const turn = this.turnOf(signal, decided?.hook);
    const own: BinaryCall = { name, input, cwd: decided?.hook.cwd ?? turn.start.bound.folder };
    const request = requestOf(id, own);
    if (request) {
      const { decision, reason, answers } = await turn.start.engine.approve(request, signal);
      if (decision === "deny") throw new Error(reason ? `The user declined: ${reason}` : "The user declined.");
      return { behavior: "allow", updatedInput: request.kind === "question" ? { ...input, answers } : input };
    }

    // The wait for an answer is not the agent's time.
    if (this.started.delete(id)) await turn.start.engine.afterTool(id);
    // A user's hook may have rewritten the input since our own saw it.
    const known = await accessOf(turn, own, this.configFolder);
    const access = known ?? {
      kind: "tool",
      effect: /^(Web|Skill$|Agent$)/.test(name) ? "reads" : "changes",
      subject: subjectOf(own),
    };
    const decision = decideCall(turn, callOf(id, own), access);
    if (decision.kind === "refuse") throw new Error(decision.cause);
    // A user's hook may require approval where our policy does not. The policy alone decides on sensitive files.
    const reason = options.decisionReason ?? "";
    const isOurs = reason.includes(recheckReason) || /sensitive file/.test(reason);
    const binaryAsks = known !== null && decided?.policyAsks === false && !isOurs;
    const isWanted = options.matchedAskRule || (binaryAsks && turn.settings().permissions !== "allow");
    const hasOffer = decision.kind === "ask" && (decision.rules.length === 0 || !options.suppressAlwaysAllowRule);
    const offer = hasOffer ? decision : { rules: [], whyNoRule: "Claude Code, or a hook of yours, asks each time." };
    if (!decided?.isApproved && (decision.kind === "ask" || isWanted))
      await requestApproval(turn, callOf(id, own), access, offer);
    await this.begin(turn, id, access);
    return { behavior: "allow", updatedInput: input };
  }
}

/** The binary keeps the output of background commands, and the agent's scratch files, in its own temporary folder. */
function isScratchFile(path: string): boolean {
  return path.includes(`/claude-${process.getuid?.()}/`);
}

function answerOf(permissionDecision: Verdict, permissionDecisionReason?: string): HookJSONOutput {
  if (permissionDecision === "recheck") return answerOf("ask", recheckReason);
  return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason } };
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
