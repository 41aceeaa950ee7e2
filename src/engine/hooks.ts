import type { Setting } from "./setting.ts";

export interface HookedTurn {
  id: string;
  chatId: string;
  /** Where its agent works, even if the chat has been moved since the turn began. */
  folder: string;
  /** Aborts when the turn is stopped. */
  signal: AbortSignal;
}

/** How a later layer reaches into turns. Add one to `Services.hooks` before the queues resume. */
export interface TurnHook {
  /** True keeps the chat's turns queued. Wake its worker once that changes. */
  holdsQueue?(chatId: string): boolean;
  /** Before each attempt, and so in the way of the first token. A `Problem` fails the turn with its cause. */
  beforeAttempt?(setting: Setting): Promise<void>;
  /** Once, when the turn first wants to run a tool. None runs until this has settled. */
  beforeTools?(turn: HookedTurn): Promise<void>;
  /** When the agent has finished, and before anyone is told that the turn has ended. */
  afterTurn?(turn: HookedTurn): Promise<void>;
}
