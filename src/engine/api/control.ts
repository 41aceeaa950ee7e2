import type { Background } from "../../chat/event.ts";
import type { Reason } from "../../chat/reasons.ts";
import type { CancelledPrompt, ComingPrompt, Prompt, Turn, TurnError } from "../../chat/turn.ts";
import { recordCacheUse } from "../../providers/cache-miss.ts";
import type { TaskControl } from "../../runtimes/runtime.ts";
import type { Addressee } from "../../store/cluster/requests.ts";
import type { Lease } from "../../store/leases.ts";
import type { Database } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { TurnRow } from "../../store/turns.ts";
import { readTurnRow, updateOpenTurn } from "../../store/turns.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import type { Agent } from "../worker/agent.ts";
import { type AttemptTarget, type ComingStart, readStart } from "../worker/plan.ts";
import type { ApiDeps } from "./deps.ts";
import type { Delivery } from "./send.ts";
import { storePrompt } from "./send.ts";
import { cancelQueuedTurns } from "./turns.ts";

type TurnKey = Pick<TurnRow, "id" | "chatId">;

/** What features may do with a chat, beyond what users may. */
export interface ChatControl {
  /** Returns whether the chat is at work on any server, or has a turn that is about to start. */
  isBusy(chatId: string): Promise<boolean>;
  /** Returns whether the chat has work or a live agent on this server. */
  isLoaded(chatId: string): boolean;
  /** Returns the turn that this server has taken up in the chat, if there is one. */
  currentTurn(chatId: string): TurnRow | undefined;
  /** Returns what the chat's agent does between turns, on whichever server. */
  backgroundOf(chatId: string): Promise<Background | undefined>;
  /** Reaches a background task, if it runs on this server. */
  taskControl(chatId: string, taskId: string): TaskControl | undefined;
  /** Returns the chat's live agent on this server, as far as a refresh of its cache needs it. */
  liveAgent(chatId: string): Pick<Agent, "bound" | "refresh"> | undefined;
  /** Returns when the running turn sent a request whose usage is not known yet. */
  requestSentAt(chatId: string): number | undefined;
  /** Works out how a session would start now, and starts none. */
  readStart(target: AttemptTarget): Promise<ComingStart>;
  /** Makes the chat look at its queue. */
  wake(chatId: string): void;
  /** Starts the agent for a prompt that is on its way. */
  prewarm(chatId: string, coming: ComingPrompt): void;
  /** Stops a turn with this cause. Gives false if this server is not running the turn. */
  stop(turn: TurnKey, cause: TurnError): boolean;
  /** Closes the chat's agent at once, without waiting for its turn to end. */
  closeAgent(chatId: string, cause: Reason): Promise<void>;
  /** Stops the running turn and closes the agent, on any server, then does the work before another turn starts. */
  exclusive<T>(chatId: string, cause: Reason, work: (lease: Lease) => Promise<T>): Promise<T>;
  /** Does the work between two turns, and leaves the agent as it is. */
  betweenTurns<T>(chatId: string, work: (lease: Lease) => Promise<T>): Promise<T>;
  /** Queues a prompt inside the caller's transaction, unchecked. */
  enqueue(transaction: Transaction, chatId: string, prompt: Prompt, delivery: Delivery): Promise<Turn>;
  /** Cancels the chat's queued turns, and gives the prompts that no agent has seen. */
  cancelQueue(chatId: string): Promise<CancelledPrompt[]>;
  /** Applies changed settings to a chat and all chats below it, or to all that a project bears on. */
  applySettings(to: Addressee): Promise<void>;
  /** Waits until the turn's output so far is in the log. Gives null if the turn is not running, or is being stopped. */
  pause(turn: TurnKey): Promise<PausedTurn | null>;
  /** Saves a turn's progress in the caller's transaction, and gives what it would report if it ended now. */
  snapshot(db: Database, turn: TurnKey): Promise<TurnRow>;
  /** Throws a `Problem` if a hook refuses to hand the chat to a terminal. */
  beforeTerminal(context: ChatContext): Promise<void>;
  /** Throws a `Problem` once the server is shutting down. */
  requireOpen(): void;
}

/** A turn whose agent waits for a host to run its tools. */
export interface PausedTurn {
  /** Lets the pool close the agent like any that is idle, since the host may never come back. */
  offerSeat(): void;
  /** Gives false if the turn was stopped or its agent is gone. */
  resume(): boolean;
}

export function createControl(deps: ApiDeps): ChatControl {
  const { workers, hooks } = deps;
  return {
    isBusy: (chatId) => workers.isBusy(chatId),
    isLoaded: (chatId) => workers.find(chatId) !== undefined,
    currentTurn: (chatId) => workers.find(chatId)?.run?.turn,
    backgroundOf: (chatId) => workers.backgroundOf(chatId),
    taskControl: (chatId, taskId) => workers.find(chatId)?.slot.controlOf(taskId),
    liveAgent: (chatId) => workers.find(chatId)?.slot.agent ?? undefined,
    requestSentAt: (chatId) => workers.find(chatId)?.run?.progress.requests.sentAt,
    readStart: (target) => readStart(deps, target),
    wake: (chatId) => workers.wake(chatId),
    prewarm: (chatId, coming) => workers.prewarm(chatId, coming),
    stop(turn, cause) {
      const run = workers.findRun(turn);
      run?.stopFor(cause);
      return run !== undefined;
    },
    closeAgent: async (chatId, cause) => workers.find(chatId)?.slot.close(cause),
    exclusive: async (chatId, cause, work) => workers.of(chatId).exclusive(cause, work),
    betweenTurns: async (chatId, work) => workers.of(chatId).betweenTurns(work),
    enqueue: (...request) => storePrompt(deps, ...request),
    cancelQueue: (chatId) => cancelQueuedTurns(deps, chatId),
    applySettings: (to) => workers.applySettings(to),
    async pause(turn) {
      const [run, slot] = [workers.findRun(turn), workers.find(turn.chatId)?.slot];
      if (!run || !slot) return null;
      await slot.agent?.caughtUp();
      const { agent } = slot;
      const isRunning = (): boolean => workers.findRun(turn) === run;
      const resume = (): boolean => {
        const goesOn = isRunning() && !run.signal.aborted && agent === slot.agent && agent?.state.hasExited === false;
        if (goesOn) slot.reclaimSeat();
        return goesOn;
      };
      return run.signal.aborted ? null : { offerSeat: () => isRunning() && slot.offerSeat(), resume };
    },
    async snapshot(db, turn) {
      const progress = workers.findRun(turn)?.progress;
      const row =
        (progress && (await updateOpenTurn(db, turn.id, progress.columns()))) ?? (await readTurnRow(db, turn.id));
      return { ...row, cacheMiss: progress ? await recordCacheUse(db, deps.catalog, row, progress) : null };
    },
    beforeTerminal: (context) => hooks.beforeTerminal(context),
    requireOpen: () => workers.requireOpen(),
  };
}
