import { existsSync } from "node:fs";
import { shorten } from "../../base/text.ts";
import { withoutUndefined } from "../../base/without-undefined.ts";
import { type Curator, CuratorChanges } from "../../chat/curator.ts";
import { limits } from "../../chat/limits.ts";
import { Problem, parse } from "../../chat/problem.ts";
import { hasEnded, type Turn } from "../../chat/turn.ts";
import type { TurnHook } from "../../engine/index.ts";
import { isProjectAtWork } from "../../store/automation/activity.ts";
import { findNextCurator, readCuratorRow, readCuratorsAtWork, updateCurator } from "../../store/automation/curators.ts";
import { readChatRow } from "../../store/chats.ts";
import { readProject } from "../../store/projects.ts";
import { type Database, now, parseOrNull } from "../../store/schema/tables.ts";
import { readCost } from "../../store/spending.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import { Alarm, timeIn } from "../alarm.ts";
import type { AutomationContext, AutomationDeps } from "../deps.ts";
import { stopAtTool } from "./curator-chat.ts";
import { beginJob, noteFailure, settleJob } from "./job.ts";
import { openNotes } from "./notes-file.ts";

/** Each project has a curator, which keeps its OVERVIEW.md, its CHANGELOG.md and the titles of its chats. */
export interface Curators {
  get(projectId: string): Promise<Curator>;
  change(projectId: string, changes: CuratorChanges): Promise<Curator>;
  /** Starts it now, even if it is not enabled. It is `running` until it has finished. */
  run(projectId: string): Promise<Curator>;
}

export function openCurators(deps: AutomationContext): { curators: Curators; hook: TurnHook; start(): Promise<void> } {
  const { tasks } = deps;
  const { store } = deps;
  // A job's steps are short, as none waits for the model, and must not mix with each other.
  const step = <T>(work: () => Promise<T>): Promise<T> => deps.coordinator.withLock("curators", work);
  const alarm = new Alarm(tasks, async () => {
    const next = deps.startedAt === null ? undefined : await findNextCurator(store.db);
    if (!next?.nextRunAt || next.nextRunAt > now()) return next?.nextRunAt ?? null;
    // A server that can see the project's folder has the first go.
    if (next.nextRunAt > timeIn(-limits.leaseMs) && (await isOutOfSight(deps, next.projectId))) return null;
    return step(runNextDue).then(now);
  });
  deps.coordinator.listen(["round"], () => alarm.checkNow());

  async function runNextDue(): Promise<void> {
    const next = await findNextCurator(store.db);
    if (!next?.nextRunAt || next.nextRunAt > now()) return;
    const { projectId } = next;
    if (await isProjectAtWork(store.db, projectId))
      await store.write(({ db }) => waitForQuiet(db, projectId), { area: "curators" });
    else {
      await store.write(({ db }) => updateCurator(db, projectId, { nextRunAt: null }), { area: "curators" });
      await beginJob(deps, projectId).catch((error) => noteFailure(deps, projectId, error));
    }
  }

  async function handleTurnEnd({ chatId, origin }: Turn): Promise<void> {
    const { projectId } = await readChatRow(store.db, chatId);
    if (origin === "curator") await step(() => settleJob(deps, projectId));
    else if ((await readCuratorRow(store.db, projectId)).enabled)
      await store.write(({ db }) => waitForQuiet(db, projectId), { area: "curators" });
    else return;
    alarm.checkNow();
  }

  store.subscribe(null, (event, chatId) => {
    if (event.type === "turn" && hasEnded(event.turn)) tasks.do(() => handleTurnEnd(event.turn));
    if (event.type === "approval" && event.approval.status === "pending") tasks.do(() => stopAtTool(deps, chatId));
  });
  const hook: TurnHook = {
    beforeTools: ({ chatId }) => stopAtTool(deps, chatId),
    opening: (context) => openingOf(deps, context),
  };

  const curators: Curators = {
    get: (projectId) => readCurator(store.db, projectId),
    async change(projectId, changes) {
      await changeCurator(deps, projectId, parse(CuratorChanges, changes));
      alarm.checkNow();
      return readCurator(store.db, projectId);
    },
    async run(projectId) {
      if (await step(async () => !(await settleJob(deps, projectId)) || beginJob(deps, projectId))) {
        return readCurator(store.db, projectId);
      }
      throw new Problem("conflict", "No turn has ended since the curator's last run.", "Its files are up to date.");
    },
  };

  async function start(): Promise<void> {
    for (const { projectId } of await readCuratorsAtWork(store.db))
      if (!(await isOutOfSight(deps, projectId))) await step(() => settleJob(deps, projectId));
    alarm.checkNow();
  }
  return { curators, hook, start };
}

async function isOutOfSight({ coordinator, store }: AutomationDeps, projectId: string): Promise<boolean> {
  return coordinator.isShared && !existsSync((await readProject(store.db, projectId)).path);
}

async function waitForQuiet(db: Database, projectId: string): Promise<void> {
  const { enabled, quietMinutes } = await readCuratorRow(db, projectId);
  await updateCurator(db, projectId, { nextRunAt: enabled ? timeIn(quietMinutes * 60_000) : null });
}

function changeCurator({ store, catalog }: AutomationDeps, projectId: string, changes: CuratorChanges): Promise<void> {
  if (typeof changes.model === "string") catalog.find(changes.model);
  const entries = Object.entries(withoutUndefined(changes));
  const columns = Object.fromEntries(entries.map(([key, value]) => [key, typeof value === "boolean" ? +value : value]));
  return store.write(
    async ({ db }) => {
      await updateCurator(db, projectId, columns);
      if (changes.enabled !== undefined || changes.quietMinutes !== undefined) await waitForQuiet(db, projectId);
    },
    { area: "curators" },
  );
}

async function readCurator(db: Database, projectId: string): Promise<Curator> {
  const { chatId, job, readUntil, overview, ...row } = await readCuratorRow(db, projectId);
  const cost = await readCost(db, { projectId, origin: "curator" });
  const flags = { enabled: Boolean(row.enabled), startWithOverview: Boolean(row.startWithOverview) };
  return { ...row, ...flags, running: job !== null, error: parseOrNull(row.error), ...cost };
}

async function openingOf({ store }: AutomationDeps, { chat, project, folder }: ChatContext): Promise<string | null> {
  const { enabled, startWithOverview, chatId } = await readCuratorRow(store.db, project.id);
  if (!enabled || !startWithOverview || chatId === chat.id) return null;
  try {
    const overview = shorten(openNotes(folder, "OVERVIEW.md").text.trim(), limits.overviewChars);
    return overview ? `This is the project's OVERVIEW.md, as it was when this chat began:\n\n${overview}` : null;
  } catch (error) {
    // The curator reports what is wrong with the file, and a chat can do without it.
    if (error instanceof Problem) return null;
    throw error;
  }
}
