import { lstat, readdir, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { pathInside } from "../../base/paths.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { HookedTurn, TurnHook } from "../../engine/index.ts";
import type { ChangingCall } from "../../runtimes/runtime.ts";
import { locate } from "../../runtimes/tools/resolved-path.ts";
import {
  findCheckpoint,
  readCheckpointFolders,
  readCheckpointsOfFolder,
  readOpenCheckpoints,
  readRestoreTrees,
  saveCheckpoint,
  startCheckpoint,
} from "../../store/checkpoints.ts";
import { parseOrNull } from "../../store/schema/tables.ts";
import { type ProjectDeps, sharedFolderOf } from "../deps.ts";
import { onDisk, toRaw } from "../git/raw-paths.ts";
import { authorFinder, type Interval, type RunningCall } from "./authors.ts";
import { isBaselineStore, sweepBaselines } from "./baseline.ts";
import { editsOf, type Step, stepsOf } from "./changes.ts";
import { targetsOf } from "./command-targets.ts";
import { credentialsIn } from "./credentials.ts";
import { listFilesOfTurn } from "./file-index.ts";
import { watchFirstChanges } from "./first-changes.ts";
import { byFile } from "./merge.ts";
import { readScriptTargets } from "./script-targets.ts";
import { type Edit, lockOfShadow, ShadowRepository, shadowPath } from "./shadow.ts";
import { editsBetween, type Snapshot, snapshotFiles, takeSnapshot, withoutIgnoredKeys } from "./snapshot.ts";

/** A look at a folder: at all of it while a command runs, and at the files that edit tools name. */
interface Look {
  whole: Snapshot | null;
  named: Snapshot | null;
}

/** The calls that run in a folder, and how it looked when the last of them began or ended. */
interface Watch extends Look {
  calls: RunningCall[];
}

/** What one look found for a turn. */
interface Finding {
  steps: Step[];
  problem: string | null;
}

/**
 * Looks at a folder whenever a changing tool call begins or ends there, and gives each change to the calls that ran
 * meanwhile. What changes while none runs is nobody's, and a turn with no such call costs nothing.
 */
export class Checkpoints implements TurnHook {
  private readonly shadows = new Map<string, ShadowRepository>();
  private readonly watches = new Map<string, Watch>();
  /** Folders that were found too large, so that not every command waits to find that out again. */
  private readonly refused = new Map<string, { until: number; problem: string }>();
  private readonly root: string;

  constructor(private readonly deps: ProjectDeps) {
    this.root = join(sharedFolderOf(deps), "checkpoints");
  }

  shadowOf(folder: string): ShadowRepository {
    const { deps } = this;
    const { env } = deps;
    const known = this.shadows.get(folder);
    const path = shadowPath(sharedFolderOf(this.deps), folder);
    const shadow =
      known ?? new ShadowRepository(path, folder, env, deps.coordinator.withLock, credentialsIn(folder, this.deps));
    this.shadows.set(folder, shadow);
    return shadow;
  }

  beforeTools({ id, folder }: HookedTurn): Promise<void> {
    return this.deps.store.write(({ db }) => startCheckpoint(db, id, folder), { area: "checkpoints" });
  }

  async beforeTool({ id: turnId, folder, signal }: HookedTurn, given: ChangingCall): Promise<void> {
    const shadow = this.shadowOf(folder);
    const paths = given.paths && (await withoutIgnoredKeys(this.deps, shadow, await pathsIn(shadow, given.paths)));
    const command = given.command ?? null;
    const changesNothing = paths ? paths.length === 0 : targetsOf(command, folder, this.deps.home).writesNothing;
    if (changesNothing || signal.aborted) return;
    const call: RunningCall = { turnId, id: given.id, paths, command, startedAt: 0 };
    await this.advance(shadow, (calls) => [...calls, call], signal).catch((error) =>
      this.save(shadow, turnId, { steps: [], problem: messageOf(error) }, null),
    );
    if (paths || command === null) return;
    const targets = await readScriptTargets(command, folder, this.deps.home);
    call.seen = { ...targets, firstChanges: await watchFirstChanges(folder, targets.files) };
    if (!this.watches.get(folder)?.calls.includes(call)) call.seen.firstChanges.stop();
  }

  afterTool(turn: HookedTurn, call: ChangingCall): Promise<void> {
    return this.end(turn, ({ turnId, id }) => turnId === turn.id && id === call.id);
  }

  afterTurn(turn: HookedTurn): Promise<void> {
    return this.end(turn, ({ turnId }) => turnId === turn.id);
  }

  /** Takes the last look for the calls that a server's death cut short. */
  async recover(): Promise<void> {
    for (const { turnId, folder, open } of await readOpenCheckpoints(this.deps.store.db)) {
      const shadow = this.shadowOf(folder);
      const isRunning = (): boolean => this.watches.get(folder)?.calls.some((call) => call.turnId === turnId) ?? false;
      if (isRunning() || (await shadow.held(treesIn(parseOrNull<Watch>(open)))).length === 0) continue;
      await shadow.exclusively(async () => {
        // Another server may have got here first.
        const watch = parseOrNull<Watch>((await findCheckpoint(this.deps.store.db, turnId))?.open ?? null);
        if (!watch || isRunning()) return;
        const { findings } = await this.look(shadow, watch, [], null);
        await this.save(shadow, turnId, findings.get(turnId), null);
      });
    }
  }

  /** Erases the snapshots that no turn and no restore needs any more. */
  async sweep(): Promise<void> {
    const { store, coordinator } = this.deps;
    const { db } = store;
    const names = await readdir(this.root).catch(() => []);
    const folders = [...(await readCheckpointFolders(db)), ...this.shadows.keys()];
    const byName = new Map(folders.map((folder) => this.shadowOf(folder)).map((each) => [basename(each.path), each]));
    for (const name of names.filter((each) => !isBaselineStore(each))) {
      const shadow = byName.get(name);
      const remove = (): Promise<void> => rm(join(this.root, name), { recursive: true, force: true });
      // Another server may be taking a folder's first snapshot, and saves its row under this lock.
      if (!shadow) {
        await coordinator.withLock(lockOfShadow(join(this.root, name)), async () => {
          const isNamed = (folder: string): boolean => basename(shadowPath("", folder)) === name;
          if (!(await readCheckpointFolders(db)).some(isNamed)) await remove();
        });
      }
      await shadow?.exclusively(async () => {
        const ofTurns = (await readCheckpointsOfFolder(db, shadow.folder)).flatMap((row) => [
          ...stepsOf(row).flatMap(({ before, after }) => [before, after]),
          ...treesIn(parseOrNull<Watch>(row.open)),
        ]);
        const trees = [...new Set([...ofTurns, ...(await readRestoreTrees(db, shadow.folder))])];
        await (trees.length > 0 ? shadow.keepOnly(trees) : remove());
      });
    }
    await sweepBaselines(this.root);
  }

  private async end({ folder, signal }: HookedTurn, hasEnded: (call: RunningCall) => boolean): Promise<void> {
    const ended = this.watches.get(folder)?.calls.filter(hasEnded) ?? [];
    if (ended.length === 0) return;
    for (const call of ended) {
      call.isCutShort = signal.aborted;
      call.seen?.firstChanges.stop();
    }
    await this.advance(this.shadowOf(folder), (calls) => calls.filter((call) => !hasEnded(call)));
  }

  /** Closes the interval of the calls that were running, and opens one for those that run from now on. */
  private advance(
    shadow: ShadowRepository,
    change: (calls: RunningCall[]) => RunningCall[],
    stopped?: AbortSignal,
  ): Promise<void> {
    // The row is saved within the job, or a sweep could erase a tree before a row names it.
    return shadow.exclusively(async () => {
      const watch = this.watches.get(shadow.folder) ?? { whole: null, named: null, calls: [] };
      const calls = change(watch.calls);
      // A call's own end and its turn's may both have been on their way.
      if (calls.length === watch.calls.length) return;
      // A stop must not cost another call its look.
      const signal = watch.calls.length === 0 ? stopped : undefined;
      const { look, findings } = await this.look(shadow, watch, calls, Date.now(), signal);
      if (signal?.aborted) return;
      for (const call of calls) call.startedAt ||= Date.now();
      try {
        for (const [turnId, finding] of findings) {
          const isOpen = treesIn(look).length > 0 && calls.some((call) => call.turnId === turnId);
          await this.save(shadow, turnId, finding, isOpen ? { ...look, calls } : null);
        }
      } finally {
        // This comes last, so that a turn whose call is ending still waits for it here.
        if (calls.length > 0) this.watches.set(shadow.folder, { ...look, calls });
        else this.watches.delete(shadow.folder);
      }
    });
  }

  /** Gives what changed since the watch's look, by turn. Where a look fails the turn goes on, and its row says why. */
  private async look(
    shadow: ShadowRepository,
    watch: Watch,
    next: readonly RunningCall[],
    endedAt: number | null,
    stopped?: AbortSignal,
  ): Promise<{ look: Look; findings: Map<string, Finding> }> {
    const calls = [...watch.calls, ...next];
    const findings = new Map<string, Finding>(calls.map(({ turnId }) => [turnId, { steps: [], problem: null }]));
    const failFor =
      (some: readonly RunningCall[]) =>
      (error: unknown): null => {
        for (const { turnId } of some) findings.set(turnId, { steps: [], problem: messageOf(error) });
        return null;
      };
    const commands = calls.filter(({ paths }) => paths === null);
    const paths = [...new Set(calls.flatMap((call) => call.paths ?? []))];
    const look = {
      whole: commands.length > 0 ? await this.snapshotWhole(shadow, stopped).catch(failFor(commands)) : null,
      named: paths.length > 0 ? await snapshotFiles(shadow, paths).catch(failFor(calls)) : null,
    };
    const claimed = new Set(watch.calls.flatMap((call) => call.paths ?? []));
    const interval = { folder: shadow.folder, home: this.deps.home, calls: watch.calls, endedAt };
    const share = async (): Promise<void> => {
      const edits = [
        ...(await editsBetween(shadow, watch.named, look.named)).filter(({ path }) => claimed.has(path)),
        ...(await editsBetween(shadow, watch.whole, look.whole)).filter(({ path }) => !claimed.has(path)),
      ];
      for (const [turnId, step] of await stepsFrom(shadow, edits, interval)) findings.get(turnId)?.steps.push(step);
    };
    await share().catch(failFor(watch.calls));
    return { look, findings };
  }

  private async snapshotWhole(shadow: ShadowRepository, stopped?: AbortSignal): Promise<Snapshot> {
    const refusal = this.refused.get(shadow.folder);
    if (refusal && refusal.until > Date.now()) throw new Error(refusal.problem);
    const timeUp = AbortSignal.timeout(limits.checkpointMs);
    try {
      return await takeSnapshot(this.deps, shadow, stopped ? AbortSignal.any([stopped, timeUp]) : timeUp);
    } catch (error) {
      const isTooLarge = error instanceof Problem && error.kind === "too_large";
      if (!isTooLarge && !timeUp.aborted) throw error;
      const problem = isTooLarge ? error.message : `Its snapshot took more than ${limits.checkpointMs / 1000} seconds.`;
      this.refused.set(shadow.folder, { until: Date.now() + limits.checkpointRetryMs, problem });
      throw new Error(problem);
    }
  }

  private async save(
    shadow: ShadowRepository,
    turnId: string,
    finding: Finding | undefined,
    open: Watch | null,
  ): Promise<void> {
    const { store } = this.deps;
    const row = await findCheckpoint(store.db, turnId);
    // Its chat has been erased meanwhile.
    if (!row) return;
    row.open = open && JSON.stringify({ ...open, calls: open.calls.map(({ seen, ...call }) => call) });
    if (finding?.problem) row.problem = JSON.stringify(finding.problem);
    if (finding?.steps.length) {
      row.steps = JSON.stringify([...stepsOf(row), ...finding.steps]);
      const edits = await editsOf(store.db, shadow, [row]);
      row.files = byFile(edits).size;
      await store.write(({ db }) => listFilesOfTurn(db, turnId, edits), { area: "checkpoints" });
    }
    await store.write(({ db }) => saveCheckpoint(db, row), { area: "checkpoints" });
  }
}

/** Returns, for each turn, a step with the edits that are surely its own, and one with those that may be. */
async function stepsFrom(
  shadow: ShadowRepository,
  edits: readonly Edit[],
  interval: Interval,
): Promise<[turnId: string, Step][]> {
  if (edits.length === 0) return [];
  const authorsOf = authorFinder(interval);
  const judged = [];
  for (const edit of edits) judged.push({ edit, ...authorsOf(edit, await timeOfChange(shadow.folder, edit.path)) });
  const steps: [string, Step][] = [];
  for (const turnId of new Set(interval.calls.map((call) => call.turnId))) {
    for (const isSure of [true, false]) {
      const own = judged.filter((each) => each.isSure === isSure && each.turnIds.includes(turnId));
      if (own.length === 0) continue;
      const [before, after] = await shadow.treesOf(own.map(({ edit }) => edit));
      steps.push([turnId, { before, after, isSure }]);
    }
  }
  return steps;
}

/** A file that is gone left its time on the folder above. */
async function timeOfChange(folder: string, path: string): Promise<number> {
  const stats = await lstat(onDisk(folder, path)).catch(() => null);
  return stats?.ctimeMs ?? (path === "." ? Date.now() : timeOfChange(folder, dirname(path)));
}

/** Returns the paths that a checkpoint may hold. A tool may write through a link or replace it, so both ends count. */
async function pathsIn(shadow: ShadowRepository, paths: readonly string[]): Promise<string[]> {
  const places = await Promise.all(paths.map((path) => locate(shadow.folder, path).catch(() => null)));
  const inner = [...paths.map((path) => pathInside(path, shadow.folder)), ...places.map((place) => place?.inFolder)];
  const stored = new Set(inner.flatMap((path) => (path ? toRaw(path) : [])));
  return [...stored].filter((path) => !shadow.isCredential(path) && !/(^|\/)\.git(\/|$)/i.test(path));
}

function treesIn(look: Look | null): string[] {
  return [look?.whole?.tree ?? [], look?.named?.tree ?? []].flat();
}
