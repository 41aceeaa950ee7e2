import type { TurnError } from "../chat/turn.ts";
import type { HostTool } from "../runtimes/host-tools.ts";
import type { ChangingCall } from "../runtimes/runtime.ts";
import type { TurnRow } from "../store/turns.ts";
import type { Setting } from "./setting.ts";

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
  tools: readonly HostTool[];
  /** Differs whenever what the model is told of the tools does. */
  digest: string;
}

/** How a later layer reaches into turns. Add one to `Services.hooks` before the queues resume. */
export interface TurnHook {
  /** True keeps the chat's turns queued. Wake its worker once that changes. */
  holdsQueue?(chatId: string): boolean;
  /** Gives the setting that a turn is to run in, where that is not its chat's. A `Problem` fails the turn. */
  settingFor?(setting: Setting, turn: TurnRow): Setting;
  /** Before each attempt, and so in the way of the first token. A `Problem` fails the turn with its cause. */
  beforeAttempt?(setting: Setting, turn: HookedTurn): Promise<void>;
  /** Before a chat is lent to a terminal, whose turns pass no other hook. A `Problem` refuses it. */
  beforeTerminal?(setting: Setting): Promise<void>;
  /** What the agent is told ahead of a chat's first prompt. It joins the log, so it never changes afterwards. */
  opening?(setting: Setting): Promise<string | null>;
  /** Tools to offer the chat's agent. Asked at every turn, so it must be quick. */
  toolsFor?(setting: Setting): Promise<Toolset> | undefined;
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

export function settingOfTurn(hooks: readonly TurnHook[], ofChat: Setting, turn: TurnRow): Setting {
  return hooks.reduce((setting, hook) => hook.settingFor?.(setting, turn) ?? setting, ofChat);
}

export function toolsetOf(hooks: readonly TurnHook[], setting: Setting): Promise<Toolset> | undefined {
  return setting.embedder ? undefined : hooks.find((hook) => hook.toolsFor)?.toolsFor?.(setting);
}
