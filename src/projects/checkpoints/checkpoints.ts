import { readdir, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { limits } from "../../chat/limits.ts";
import { messageOf, Problem } from "../../chat/problem.ts";
import type { HookedTurn, TurnHook } from "../../engine/hooks.ts";
import {
  type CheckpointRow,
  readCheckpointFolders,
  readCheckpointTrees,
  readOpenCheckpoints,
  saveCheckpoint,
} from "../../store/checkpoints.ts";
import { type Premises, sharedFolderOf } from "../premises.ts";
import { lockOfShadow, Shadow, shadowPath } from "./shadow.ts";
import { takeSnapshot } from "./snapshot.ts";

/** Snapshots a turn's folder before its first tool and after its last. A turn with no tool costs nothing. */
export class Checkpoints implements TurnHook {
  private readonly shadows = new Map<string, Shadow>();
  private readonly open = new Map<string, CheckpointRow>();
  /** Folders that were found too large, so that not every turn waits to find that out again. */
  private readonly refused = new Map<string, { until: number; problem: Problem }>();
  private readonly root: string;

  constructor(private readonly premises: Premises) {
    this.root = join(sharedFolderOf(premises), "checkpoints");
  }

  shadowOf(folder: string): Shadow {
    const { env, core } = this.premises;
    const path = shadowPath(sharedFolderOf(this.premises), folder);
    const shadow = this.shadows.get(folder) ?? new Shadow(path, folder, env, core.exclusively);
    this.shadows.set(folder, shadow);
    return shadow;
  }

  async beforeTools({ id, folder, signal: stopped }: HookedTurn): Promise<void> {
    const blank = { turnId: id, folder, before: null, after: null, files: 0, problem: null, leftOut: null };
    const row = await this.record(blank, stopped, async (shadow, signal) => {
      const { tree, leftOut } = await takeSnapshot(this.premises, shadow, { signal });
      return { before: tree, leftOut: JSON.stringify(leftOut) };
    });
    if (row?.before) this.open.set(id, row);
  }

  async afterTurn({ id }: HookedTurn): Promise<void> {
    const row = this.open.get(id);
    this.open.delete(id);
    if (row) await this.finish(row);
  }

  /** Takes the second snapshot of the turns that a server's death cut short. */
  async recover(): Promise<void> {
    const rows = await readOpenCheckpoints(this.premises.core.store.db);
    const finishIfHere = async (row: CheckpointRow): Promise<void> => {
      if ((await this.shadowOf(row.folder).held([row.before ?? ""])).length > 0) await this.finish(row);
    };
    await Promise.all(rows.filter(({ turnId }) => !this.open.has(turnId)).map(finishIfHere));
  }

  /** Erases the snapshots that no turn needs any more. */
  async sweep(): Promise<void> {
    const { store, exclusively } = this.premises.core;
    const { db } = store;
    const names = await readdir(this.root).catch(() => []);
    const folders = [...(await readCheckpointFolders(db)), ...this.shadows.keys()];
    const byName = new Map(folders.map((folder) => this.shadowOf(folder)).map((each) => [basename(each.path), each]));
    for (const name of names) {
      const shadow = byName.get(name);
      const remove = (): Promise<void> => rm(join(this.root, name), { recursive: true, force: true });
      // Another server may be taking a folder's first snapshot, and saves its row under this lock.
      if (!shadow) {
        await exclusively(lockOfShadow(join(this.root, name)), async () => {
          const isNamed = (folder: string): boolean => basename(shadowPath("", folder)) === name;
          if (!(await readCheckpointFolders(db)).some(isNamed)) await remove();
        });
      }
      await shadow?.exclusively(async () => {
        const trees = await readCheckpointTrees(db, shadow.folder);
        await (trees.length > 0 ? shadow.keepOnly(trees) : remove());
      });
    }
  }

  private async finish(row: CheckpointRow): Promise<void> {
    await this.record({ ...row, leftOut: null }, undefined, async (shadow, signal) => {
      const asBefore = JSON.parse(row.leftOut ?? "[]");
      const { tree } = await takeSnapshot(this.premises, shadow, { asBefore, signal });
      return { after: tree, files: tree === row.before ? 0 : (await shadow.edits([[row.before ?? "", tree]])).length };
    });
  }

  /** Saves what a snapshot gave, or why there is none. Either way the turn goes on. */
  private async record(
    row: CheckpointRow,
    stopped: AbortSignal | undefined,
    snapshot: (shadow: Shadow, signal: AbortSignal) => Promise<Partial<CheckpointRow>>,
  ): Promise<CheckpointRow | null> {
    const save = async (changes: Partial<CheckpointRow>): Promise<CheckpointRow> => {
      await this.premises.core.store.write(({ db }) => saveCheckpoint(db, { ...row, ...changes }));
      return { ...row, ...changes };
    };
    const shadow = this.shadowOf(row.folder);
    const timeUp = AbortSignal.timeout(limits.checkpointMs);
    const signal = stopped ? AbortSignal.any([stopped, timeUp]) : timeUp;
    const refusal = this.refused.get(row.folder);
    if (refusal && refusal.until > Date.now()) return save({ problem: JSON.stringify(refusal.problem.message) });
    try {
      // Saved within the job, or a sweep could erase the tree before a row names it.
      return await shadow.exclusively(async () => save(await snapshot(shadow, signal)));
    } catch (error) {
      if (stopped?.aborted) return null;
      if (error instanceof Problem && error.kind === "too_large") {
        this.refused.set(row.folder, { until: Date.now() + limits.checkpointRetryMs, problem: error });
      }
      const late = `Its snapshot took more than ${limits.checkpointMs / 1000} seconds.`;
      return save({ problem: JSON.stringify(timeUp.aborted ? late : messageOf(error)) });
    }
  }
}
