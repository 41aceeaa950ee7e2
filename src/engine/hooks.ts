import type { Logger } from "../base/logger.ts";
import type { Payer } from "../chat/payer.ts";
import type { TurnError } from "../chat/turn.ts";
import type { ComingTurn, MainRequest } from "../providers/cache-state.ts";
import type { CacheChoice, ChangingCall } from "../runtimes/runtime.ts";
import type { ServerTool } from "../runtimes/server-tools.ts";
import type { TurnRow } from "../store/turns.ts";
import type { ChatContext } from "../workspace/chat-context.ts";

export interface HookedTurn {
  id: string;
  chatId: string;
  /** The folder that its agent works in, even if the chat has been moved since the turn began. */
  folder: string;
  /** Aborts when the turn is stopped. */
  signal: AbortSignal;
  row: TurnRow;
  /** This is the cost so far. It is null where a price is unknown. */
  costUsd: number | null;
  /** The part of that which a plan covered. */
  planCostUsd: number;
  /** This is absent until its agent has said who pays. */
  payer?: Payer;
  /** The last request that carried the chat's history. */
  lastRequest: MainRequest | null;
  /** Stops the turn, which then shows this as the cause. */
  stop(cause: TurnError): void;
}

interface Toolset {
  tools: readonly ServerTool[];
  /** Differs whenever what the model is told of the tools does. */
  digest: string;
}

/** How a feature takes part in turns. */
export interface TurnHook {
  /** True keeps the chat's turns queued. Wake its worker once that changes. */
  holdsQueue?(chatId: string): boolean;
  /** Gives the context that a turn is to run in, where that is not its chat's. A `Problem` fails the turn. */
  contextFor?(context: ChatContext, turn: TurnRow): ChatContext;
  /** Runs before each attempt, and so delays the first token. It says if it waited long. A `Problem` ends the turn. */
  beforeAttempt?(context: ChatContext, turn: HookedTurn): Promise<void> | Promise<"waited" | undefined>;
  /** Runs before a chat is handed to a terminal, whose turns pass no other hook. A `Problem` refuses it. */
  beforeTerminal?(context: ChatContext): Promise<void>;
  /** What the agent is told ahead of a chat's first prompt. It joins the log, so it never changes afterwards. */
  opening?(context: ChatContext): Promise<string | null>;
  /** Returns tools for the chat's agent. It is called at every turn, so it must be quick. */
  toolsFor?(context: ChatContext): Promise<Toolset> | undefined;
  /** Chooses how long the cache is to hold what the turn sends. It delays the first token. */
  cacheFor?(context: Pick<ChatContext, "project">, turn: ComingTurn): Promise<CacheChoice>;
  /** Runs once, when the turn first wants to run a tool. None runs until this has settled. */
  beforeTools?(turn: HookedTurn): Promise<void>;
  /** Runs before each call that could change a file, also one that a background subagent makes after the turn's end. */
  beforeTool?(turn: HookedTurn, call: ChangingCall): Promise<void>;
  /** Runs when that call has ended, or its agent has. */
  afterTool?(turn: HookedTurn, call: ChangingCall): Promise<void>;
  /** Runs after each reply that calls tools or is retried, when what it cost is known. */
  afterStep?(turn: HookedTurn): Promise<void>;
  /** Runs when the agent has finished, and before anyone is told that the turn has ended. */
  afterTurn?(turn: HookedTurn): Promise<void>;
}

type Moment = "beforeTools" | "beforeTool" | "afterTool" | "afterStep" | "afterTurn";

/** Calls the features' hooks, in their order. */
export class Hooks {
  // No turn may start before the list is known, or it would miss its checkpoints and budgets.
  private list: readonly TurnHook[] = [{ holdsQueue: () => true }];

  constructor(private readonly log: Logger) {}

  install(list: readonly TurnHook[]): void {
    this.list = list;
  }

  holdsQueue(chatId: string): boolean {
    return this.list.some((hook) => hook.holdsQueue?.(chatId));
  }

  contextFor(ofChat: ChatContext, turn: TurnRow): ChatContext {
    return this.list.reduce((context, hook) => hook.contextFor?.(context, turn) ?? context, ofChat);
  }

  async beforeAttempt(context: ChatContext, turn: HookedTurn): Promise<boolean> {
    let hasWaited = false;
    for (const hook of this.list) if ((await hook.beforeAttempt?.(context, turn)) === "waited") hasWaited = true;
    return hasWaited;
  }

  async beforeTerminal(context: ChatContext): Promise<void> {
    for (const hook of this.list) await hook.beforeTerminal?.(context);
  }

  opening(context: ChatContext): Promise<string | null> | undefined {
    return context.clientTools ? undefined : this.list.find((hook) => hook.opening)?.opening?.(context);
  }

  toolsFor(context: ChatContext): Promise<Toolset> | undefined {
    return context.clientTools ? undefined : this.list.find((hook) => hook.toolsFor)?.toolsFor?.(context);
  }

  cacheFor(context: ChatContext, turn: TurnRow): Promise<CacheChoice> | undefined {
    return this.list.find((hook) => hook.cacheFor)?.cacheFor?.(context, turn);
  }

  /** The turn is under way at these moments, so a hook that fails is logged and does not fail the turn. */
  async notify(moment: Moment, turn: HookedTurn, call?: ChangingCall): Promise<void> {
    const report = (err: unknown): void => this.log.error({ err, turnId: turn.id }, "a hook failed");
    for (const hook of this.list) await hook[moment]?.(turn, call as ChangingCall).catch(report);
  }
}
