import type { TurnError } from "../chat/turn.ts";
import type { ChangingCall } from "../runtimes/runtime.ts";
import type { ServerTool } from "../runtimes/server-tools.ts";
import type { TurnRow } from "../store/turns.ts";
import type { ChatContext } from "./setting.ts";

export interface HookedTurn {
  id: string;
  chatId: string;
  /** Where its agent works, even if the chat has been moved since the turn began. */
  folder: string;
  /** Aborts when the turn is stopped. */
  signal: AbortSignal;
  row: TurnRow;
  /** So far. Null where a price is unknown. */
  costUsd: number | null;
  /** Stops the turn, which then shows this as the cause. */
  stop(cause: TurnError): void;
}

interface Toolset {
  tools: readonly ServerTool[];
  /** Differs whenever what the model is told of the tools does. */
  digest: string;
}

/** How a later layer reaches into turns. Add one to `Services.hooks` before the queues resume. */
export interface TurnHook {
  /** True keeps the chat's turns queued. Wake its worker once that changes. */
  holdsQueue?(chatId: string): boolean;
  /** Gives the setting that a turn is to run in, where that is not its chat's. A `Problem` fails the turn. */
  contextFor?(context: ChatContext, turn: TurnRow): ChatContext;
  /** Before each attempt, and so in the way of the first token. A `Problem` fails the turn with its cause. */
  beforeAttempt?(context: ChatContext, turn: HookedTurn): Promise<void>;
  /** Before a chat is lent to a terminal, whose turns pass no other hook. A `Problem` refuses it. */
  beforeTerminal?(context: ChatContext): Promise<void>;
  /** What the agent is told ahead of a chat's first prompt. It joins the log, so it never changes afterwards. */
  opening?(context: ChatContext): Promise<string | null>;
  /** Tools to offer the chat's agent. Asked at every turn, so it must be quick. */
  toolsFor?(context: ChatContext): Promise<Toolset> | undefined;
  /** Once, when the turn first wants to run a tool. None runs until this has settled. */
  beforeTools?(turn: HookedTurn): Promise<void>;
  /** Before each call that could change a file, also one that a background subagent makes after the turn's end. */
  beforeTool?(turn: HookedTurn, call: ChangingCall): Promise<void>;
  /** When that call has ended, or its agent has. */
  afterTool?(turn: HookedTurn, call: ChangingCall): Promise<void>;
  /** After each reply that calls tools, when what it cost is known. */
  afterStep?(turn: HookedTurn): Promise<void>;
  /** When the agent has finished, and before anyone is told that the turn has ended. */
  afterTurn?(turn: HookedTurn): Promise<void>;
}

export function contextOfTurn(hooks: readonly TurnHook[], ofChat: ChatContext, turn: TurnRow): ChatContext {
  return hooks.reduce((context, hook) => hook.contextFor?.(context, turn) ?? context, ofChat);
}

export function toolsetOf(hooks: readonly TurnHook[], context: ChatContext): Promise<Toolset> | undefined {
  return context.clientTools ? undefined : hooks.find((hook) => hook.toolsFor)?.toolsFor?.(context);
}
