import { SerialQueue } from "../../base/serial-queue.ts";
import type { Family, SelfDriving, SelfDrivingChanges } from "../../chat/self-driving.ts";
import { hasEnded } from "../../chat/turn.ts";
import type { TurnHook } from "../../engine/index.ts";
import type { Meter } from "../budgets/meters.ts";
import type { AutomationDeps } from "../deps.ts";
import type { Backend } from "../tools/caller.ts";
import { rootRunMeters } from "./caps.ts";
import { readFamily, stopSubtree } from "./family.ts";
import { reportResults } from "./reports.ts";
import { addResultsToCome } from "./results-to-come.ts";
import { SelfDrivingSettings } from "./settings.ts";
import { WakeUps } from "./wake-ups.ts";

/** Agents that start chats of their own. */
export interface SelfDrivingControls {
  get(projectId: string): Promise<SelfDriving>;
  change(projectId: string, changes: SelfDrivingChanges): Promise<SelfDriving>;
  family(chatId: string): Promise<Family>;
  /** Stops a chat and all below it, with their queued turns and wake-ups. */
  stopFamily(chatId: string): Promise<Family>;
  cancelWakeUp(chatId: string, id: string): Promise<void>;
}

interface Opened {
  selfDriving: SelfDrivingControls;
  hook: TurnHook;
  rootRunMeters(rootRunId: string, projectId: string): Promise<Meter[]>;
  /** Sends the results and the wake-ups that came due while no server ran, and later wake-ups in their time. */
  start(): void;
}

export async function openSelfDriving(deps: AutomationDeps, app: Backend): Promise<Opened> {
  const { store, tasks } = deps;
  const { db } = store;
  const settings = await SelfDrivingSettings.open(deps);
  const wakeUps = new WakeUps(deps, settings);
  const selfDriving = { deps, app, settings, wakeUps };
  const [calls, reports] = [new SerialQueue(), new SerialQueue()];
  const report = (childId?: string): void => tasks.do(() => reports.run(() => reportResults(deps, childId)));

  const hook: TurnHook = {
    beforeAttempt: (_, { row }) => addResultsToCome(store, row),
    toolsFor({ project, chat }) {
      if (!settings.of(project.id).enabled) return undefined;
      return import("./toolset.ts").then(({ toolsetOf }) => toolsetOf(selfDriving, chat, calls));
    },
  };
  store.subscribe(null, (event, chatId) => {
    if (event.type === "turn" && event.turn.origin !== "user" && hasEnded(event.turn)) report(chatId);
  });

  return {
    hook,
    selfDriving: {
      get: (projectId) => settings.get(projectId),
      change: (projectId, changes) => settings.change(projectId, changes),
      family: (chatId) => readFamily(db, chatId),
      async stopFamily(chatId) {
        const cancelled = await stopSubtree(deps, wakeUps, chatId);
        return { ...(await readFamily(db, chatId)), cancelled };
      },
      cancelWakeUp: (chatId, id) => wakeUps.cancel(chatId, id),
    },
    rootRunMeters: (rootRunId, projectId) => rootRunMeters(db, settings.of(projectId), rootRunId),
    start() {
      report();
      wakeUps.start(tasks);
      deps.coordinator.listen(["round"], () => wakeUps.start(tasks));
      deps.coordinator.listen(["gap"], () => tasks.signal.aborted || report());
    },
  };
}
