import type { Turn } from "../chat/turn.ts";
import type { Coordinator, LocalChats } from "../cluster/coordinator.ts";
import type { Pool } from "../runtimes/pool.ts";
import type { ChatControl } from "./api/control.ts";
import { createControl } from "./api/control.ts";
import type { Engine } from "./api/engine.ts";
import { createEngine } from "./api/engine.ts";
import type { EngineOptions } from "./deps.ts";
import type { TurnHook } from "./hooks.ts";
import { Workers } from "./worker/workers.ts";

// Other folders import this file, and nothing else of the engine.

export type { MessagePage } from "./api/chats.ts";
export type { PausedTurn } from "./api/control.ts";
export type { HookedTurn } from "./hooks.ts";
export type { ChatControl, Engine, EngineOptions, TurnHook };

/** How whoever runs the engine starts, watches and stops it. */
export interface EngineLifecycle {
  /** No turn starts before this call. Each turn passes the hooks in their order. */
  start(hooks: readonly TurnHook[]): void;
  readonly isDraining: boolean;
  /** Returns the state of the pool of agent processes. */
  seats(): Pool["seats"];
  /** Starts no further turn, and waits until the running ones have ended or the signal aborts. */
  drain(signal: AbortSignal): Promise<void>;
  /** Interrupts the running turns and ends every agent. */
  close(): Promise<void>;
}

export interface OpenEngine {
  engine: Engine;
  control: ChatControl;
  lifecycle: EngineLifecycle;
  coordinator: Coordinator;
  /** The turns that this start found running, and ended. */
  interruptedTurns: Turn[];
}

export async function openEngine(
  options: EngineOptions,
  coordinate: (chats: LocalChats) => Coordinator,
): Promise<OpenEngine> {
  const workers = new Workers(options, coordinate);
  const deps = { ...workers.deps, workers };
  const { store, coordinator, accounts, hooks, pools } = deps;
  coordinator.listen(["unblocked", "gap"], () => accounts.lookAgain());

  const interruptedTurns: Turn[] = [];
  const unsubscribe = store.subscribe(null, (event) => {
    if (event.type === "turn" && event.turn.status === "interrupted") interruptedTurns.push(event.turn);
  });
  await coordinator.start().finally(unsubscribe);

  const lifecycle: EngineLifecycle = {
    start: (list) => hooks.install(list),
    get isDraining() {
      return workers.isDraining;
    },
    seats: () => pools.processes.seats,
    drain: (signal) => workers.drain(signal),
    close: () => workers.close(),
  };
  return { engine: createEngine(deps), control: createControl(deps), lifecycle, coordinator, interruptedTurns };
}
