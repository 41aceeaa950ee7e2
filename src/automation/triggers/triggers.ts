import { randomUUID } from "node:crypto";
import { limits } from "../../chat/limits.ts";
import { parse } from "../../chat/problem.ts";
import {
  type NewTrigger,
  Schedule,
  type Trigger,
  type TriggerChanges,
  type TriggerRun,
  type TriggerWithSecret,
} from "../../chat/trigger.ts";
import { hasEnded } from "../../chat/turn.ts";
import { listRuns, readRun, readTriggersWithOpenRuns } from "../../store/automation/trigger-runs.ts";
import { deleteTrigger, listTriggers, readTrigger, readTriggerRow } from "../../store/automation/triggers.ts";
import type { Page, PageRequest } from "../../store/page.ts";
import { readProject } from "../../store/projects.ts";
import { Alarm } from "../alarm.ts";
import type { AutomationContext } from "../deps.ts";
import type { SignedRequest } from "../signatures.ts";
import { fireNextScheduled } from "./clock.ts";
import { handleArchivedChat, handleMissedTurns, handleTurnEnd } from "./events.ts";
import { type Firing, recordFiring } from "./firing.ts";
import { eraseUnusedChat } from "./run-chat.ts";
import { advanceFinishedRuns, advanceRuns, narrowOpenRuns } from "./runs.ts";
import { nextRuns } from "./schedule.ts";
import { changeTrigger, createTrigger, renewSecret } from "./settings.ts";
import { firingOfWebhook } from "./webhook.ts";

/** Prompts that are sent on a schedule, on an event or on a webhook. */
export interface Triggers {
  create(projectId: string, trigger: NewTrigger): Promise<TriggerWithSecret>;
  get(id: string): Promise<Trigger>;
  list(filter: PageRequest & { projectId?: string }): Promise<Page<Trigger>>;
  /** `{ paused: true }` pauses it. */
  change(id: string, changes: TriggerChanges): Promise<TriggerWithSecret>;
  /** Its chats stay, and a turn that it has started goes on. */
  delete(id: string): Promise<void>;
  /** Runs it now, even if it is paused. A second call with the same key gives the same run. */
  run(id: string, idempotencyKey?: string): Promise<TriggerRun>;
  /** The newest comes first. */
  runs(id: string, page: PageRequest): Promise<Page<TriggerRun>>;
  /** Returns the next times of a cron line. */
  upcoming(schedule: Schedule): Promise<string[]>;
  renewSecret(id: string): Promise<TriggerWithSecret>;
  receiveWebhook(id: string, request: SignedRequest): Promise<TriggerRun>;
}

export function openTriggers(deps: AutomationContext): { triggers: Triggers; start(): Promise<void> } {
  const { tasks } = deps;
  const { store } = deps;
  const { db } = store;
  const clock = new Alarm(tasks, () => fireNextScheduled(deps));
  const runEnds = new Alarm(tasks, () => advanceFinishedRuns(deps).then(() => null));
  deps.coordinator.listen(["round"], () => {
    clock.checkNow();
    runEnds.checkNow();
  });

  store.subscribe(null, (event) => {
    const isListening = deps.startedAt !== null;
    if (event.type === "chat" && event.chat.archived && isListening) {
      tasks.do(() => handleArchivedChat(deps, event.chat, event.id));
    }
    // A chat is announced when its result has been passed on, and when a wake-up is sent or cancelled.
    if (event.type === "chat") runEnds.checkNow();
    if (event.type === "turn" && event.turn.held === "stop") runEnds.checkNow();
    if (event.type !== "turn" || !hasEnded(event.turn)) return;
    const { turn } = event;
    if (turn.origin !== "user") runEnds.checkNow();
    const triggerId = turn.startedBy?.kind === "trigger" && turn.startedBy.id;
    if (triggerId) tasks.do(() => advanceRuns(deps, triggerId));
    else if (isListening) tasks.do(() => handleTurnEnd(deps, turn));
  });

  async function fire(id: string, firing: Firing): Promise<TriggerRun> {
    deps.control.requireOpen();
    // This comes first, so that a run whose turn has just ended is not taken for one that still goes.
    await advanceRuns(deps, id);
    const runId = await store.write(async ({ db }) => recordFiring(db, await readTrigger(db, id), firing), {
      area: "triggers",
      durable: true,
    });
    await advanceRuns(deps, id);
    return readRun(db, runId);
  }

  function changed(trigger: TriggerWithSecret): TriggerWithSecret {
    clock.checkNow();
    tasks.do(() => advanceRuns(deps, trigger.id));
    return trigger;
  }

  const triggers: Triggers = {
    create: (projectId, trigger) => createTrigger(deps, projectId, trigger).then(changed),
    get: (id) => readTrigger(db, id),
    async list(filter) {
      if (filter.projectId !== undefined) await readProject(db, filter.projectId);
      return listTriggers(db, filter);
    },
    async change(id, changes) {
      const before = await readTrigger(db, id);
      const trigger = await changeTrigger(deps, id, changes);
      if (changes.permissions !== undefined) await narrowOpenRuns(deps, trigger);
      if (trigger.nextRunAt !== before.nextRunAt || trigger.runIn !== before.runIn) await eraseUnusedChat(deps, before);
      return changed(trigger);
    },
    async delete(id) {
      const before = await readTrigger(db, id);
      await store.write(({ db }) => deleteTrigger(db, id), { area: "triggers" });
      await eraseUnusedChat(deps, before);
    },
    run: (id, key = randomUUID()) => fire(id, { cause: "manual", name: JSON.stringify(key) }),
    runs: (id, page) => readTrigger(db, id).then(() => listRuns(db, id, page)),
    upcoming: async (schedule) => nextRuns(parse(Schedule, schedule), limits.upcomingRuns),
    renewSecret: (id) => renewSecret(deps, id),
    receiveWebhook: async (id, request) => fire(id, firingOfWebhook(await readTriggerRow(db, id), request)),
  };

  async function start(): Promise<void> {
    for (const id of await readTriggersWithOpenRuns(db)) await advanceRuns(deps, id);
    await handleMissedTurns(deps);
    clock.checkNow();
  }
  return { triggers, start };
}
