import { randomUUID } from "node:crypto";
import { withoutUndefined } from "../../base/without-undefined.ts";
import { limits } from "../../chat/limits.ts";
import { atField, Problem, parse } from "../../chat/problem.ts";
import { NewTrigger, type Trigger, TriggerChanges, type TriggerWithSecret } from "../../chat/trigger.ts";
import {
  readTriggerRow,
  saveTrigger,
  type TriggerRow,
  triggerOf,
  updateTrigger,
} from "../../store/automation/triggers.ts";
import { readProject } from "../../store/projects.ts";
import { type Database, now } from "../../store/schema/tables.ts";
import type { AutomationDeps } from "../deps.ts";
import { newSecret } from "../signatures.ts";
import { nextRuns, serverTimeZone } from "./schedule.ts";
import { WallClock } from "./wall-clock.ts";

const noSource = { cron: null, event: null, webhook: false };
const defaults = {
  ...noSource,
  githubEvents: null,
  model: null,
  permissions: null,
  budgetUsd: null,
  runIn: "new",
  missed: "once",
  approvalMinutes: limits.approvalMinutes,
  paused: false,
  chatId: null,
  failures: 0,
  nextRunAt: null,
} satisfies Partial<Trigger>;

export async function createTrigger(
  deps: AutomationDeps,
  projectId: string,
  input: NewTrigger,
): Promise<TriggerWithSecret> {
  const settings = checked(deps, parse(NewTrigger, input));
  // The next tick of a schedule makes up for a skipped one. Nothing makes up for an event or a payload.
  const overlap = settings.cron ? "skip" : "queue";
  const identity = { id: randomUUID(), projectId, createdAt: now() };
  const trigger: Trigger = { ...identity, ...defaults, overlap, timeZone: serverTimeZone(), ...settings };
  return deps.store.write(
    async ({ db }) => {
      await readProject(db, projectId);
      return save(db, trigger);
    },
    { area: "triggers" },
  );
}

/** A new cron line, event or webhook takes the place of whatever fired it before. */
export async function changeTrigger(
  deps: AutomationDeps,
  id: string,
  input: TriggerChanges,
): Promise<TriggerWithSecret> {
  const changes = checked(deps, parse(TriggerChanges, input));
  const replaced = changes.cron || changes.event || changes.webhook ? noSource : {};
  return deps.store.write(
    async ({ db }) => {
      const before = await readTriggerRow(db, id);
      const dropped = changes.cron || changes.event ? { githubEvents: null } : {};
      const trigger = { ...triggerOf(before), ...replaced, ...dropped, ...changes };
      return save(db, before.paused && !trigger.paused ? { ...trigger, failures: 0 } : trigger, before);
    },
    { area: "triggers" },
  );
}

export function renewSecret({ store }: AutomationDeps, id: string): Promise<TriggerWithSecret> {
  return store.write(
    async ({ db }) => {
      const trigger = triggerOf(await readTriggerRow(db, id));
      if (!trigger.webhook) throw new Problem("conflict", "This trigger has no webhook.", "Set its `webhook` to true.");
      const secret = newSecret();
      await updateTrigger(db, id, { secret });
      return { ...trigger, secret };
    },
    { area: "triggers" },
  );
}

async function save(db: Database, wanted: Trigger, before?: TriggerRow): Promise<TriggerWithSecret> {
  const { cron, timeZone, event, webhook, paused } = wanted;
  if ([cron !== null, event !== null, webhook].filter(Boolean).length !== 1) {
    throw new Problem("invalid", "A trigger fires on one thing.", "Give exactly one of cron, event and webhook.");
  }
  if (wanted.githubEvents && !webhook) {
    throw new Problem(
      "invalid",
      "Only a webhook gets GitHub's events.",
      "Have it fire on a webhook, or name no events.",
    );
  }
  const [next = null] = cron === null ? [] : await nextRuns({ cron, timeZone }, 1);
  // A run that is due already must outlast a change of name or prompt.
  const goesOn = before?.cron === cron && before.timeZone === timeZone && before.event === event && !before.paused;
  const trigger = { ...wanted, nextRunAt: paused ? null : goesOn ? before.nextRunAt : next };
  const secret = webhook ? (before?.secret ?? newSecret()) : null;
  await saveTrigger(db, trigger, { secret, heardUntil: goesOn ? before.heardUntil : now() });
  return secret === null || secret === before?.secret ? trigger : { ...trigger, secret };
}

function checked<Changes extends TriggerChanges>({ catalog }: AutomationDeps, changes: Changes): Changes {
  const { model, timeZone } = changes;
  if (typeof model === "string") atField("model", () => catalog.find(model));
  if (timeZone !== undefined) atField("timeZone", () => WallClock.in(timeZone));
  return withoutUndefined(changes);
}
