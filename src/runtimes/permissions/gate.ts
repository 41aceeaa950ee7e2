import type { ChildProcess } from "node:child_process";
import type { Environment } from "../../chat/config.ts";
import type { ToolCallBlock } from "../../chat/message.ts";
import type { SessionStart, TurnSettings } from "../runtime.ts";
import type { ToolContext } from "../tools/tool.ts";
import { refusePlaceholder } from "./placeholder-check.ts";
import { type Access, changes, type Decision, decide, guardsOf, type RuleOffer } from "./policy.ts";
import { readPolicy, readRestrictions } from "./settings-files.ts";

/** A tool call needs this much of the turn that it belongs to. */
export interface CallingTurn {
  start: SessionStart;
  /** The turn's commands get this environment. */
  env: Environment;
  /** Adds a command's shell to the session's processes. */
  adopt?(child: ChildProcess): void;
  signal: AbortSignal;
  /** The settings may change in mid-turn, as after an approval. */
  settings(): TurnSettings;
}

export function toolContextOf({ start, env, adopt, signal, settings }: CallingTurn): ToolContext {
  return {
    folder: start.bound.folder,
    home: start.ruleSources.home,
    sandbox: start.sandbox,
    env,
    adopt,
    signal,
    // Only commands and searches use the guards, so other calls never read the rules for them.
    get guards() {
      return guardsOf(readRestrictions(start, settings().denyRules));
    },
  };
}

/** Every tool call of every runtime passes here. */
export function decideCall({ start, settings }: CallingTurn, call: ToolCallBlock, access: Access): Decision {
  return decide(call.name, access, readPolicy(start, settings()));
}

/** Resolves once the call may run. Rejects with what the model is to be told. */
export async function requirePermission(turn: CallingTurn, call: ToolCallBlock, access: Access): Promise<void> {
  const decision = decideCall(turn, call, access);
  if (decision.kind === "refuse") throw new Error(decision.cause);
  await refusePlaceholder(turn.start, call.input, access);
  if (decision.kind === "ask") await requestApproval(turn, call, access, decision);
}

/** Rejects unless the user allows the call. */
export async function requestApproval(
  turn: CallingTurn,
  call: ToolCallBlock,
  access: Access,
  { rules, whyNoRule }: RuleOffer,
): Promise<void> {
  const { id: callId, name: tool, input } = call;
  const { decision, reason } = await turn.start.engine.approve(
    access.kind === "plan"
      ? { kind: "plan", callId, plan: access.plan }
      : { kind: "tool", callId, tool, input, rules, whyNoRule },
    turn.signal,
  );
  throwIfStopped(turn.signal);
  const denial = access.kind === "plan" ? "The user did not approve the plan." : "The user did not allow this call.";
  if (decision === "deny") throw new Error(reason ? `${denial} Their reason: ${reason}` : denial);
  // A rule may have been added, or plan mode switched on, while the request waited.
  const now = access.kind === "plan" ? undefined : decideCall(turn, call, access);
  if (now?.kind === "refuse") throw new Error(now.cause);
}

/**
 * Tells the engine that a call is about to run. Resolves with false if the call changes nothing, so that its end need
 * not be reported.
 */
export async function reportToolStart(
  { start, signal }: CallingTurn,
  id: string,
  accesses: Access[],
): Promise<boolean> {
  const changing = accesses.filter(changes);
  if (changing.length === 0) return false;
  const writing = changing.filter((access) => !(access.kind === "tool" && access.writesNoFile));
  const paths = writing.flatMap((access) => (access.kind === "edit" ? access.target.path : []));
  const command = changing.find((access) => access.kind === "command")?.command;
  await start.engine.beforeTool({ id, paths: paths.length === writing.length ? paths : null, command });
  throwIfStopped(signal);
  return true;
}

export function throwIfStopped(signal: AbortSignal): void {
  if (signal.aborted) throw new Error("The user stopped the turn before this call ran.");
}
