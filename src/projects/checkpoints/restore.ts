import { join } from "node:path";
import { noChanges, type Restored, type RestorePreview, RestoreRequest } from "../../chat/changes.ts";
import { BranchPoint } from "../../chat/chat.ts";
import { digest } from "../../chat/digest.ts";
import { Problem, parse } from "../../chat/problem.ts";
import { entryAt } from "../../engine/branch-point.ts";
import { rewindChat } from "../../engine/branching.ts";
import { readLivingChat } from "../../engine/chats.ts";
import { requireFolder } from "../../engine/folders.ts";
import { readSetting } from "../../engine/setting.ts";
import { type CheckpointRow, readCheckpointsOfBranch } from "../../store/checkpoints.ts";
import { now } from "../../store/schema/tables.ts";
import { readDiff } from "../git/diff.ts";
import { backupFolderOf } from "../leftovers.ts";
import { type Premises, requireIdle } from "../premises.ts";
import { editsOf, firstVersions, lastVersions } from "./changes.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { asInput, type Shadow, shownPath } from "./shadow.ts";
import { takeSnapshot } from "./snapshot.ts";

/** The way from the chat's head to a point: the turns that it leaves behind, and those that it takes up again. */
interface Route {
  shadow: Shadow;
  left: CheckpointRow[];
  gained: CheckpointRow[];
}

interface Plan {
  id: string;
  /** The folder now and as it would be. Null if no file would change. */
  trees: [string, string] | null;
  files: number;
  editedSince: string[];
}

/** What would change if the files followed a rewind. Only files that the turns on the way changed are touched. */
export async function previewRestore(
  premises: Premises,
  checkpoints: Checkpoints,
  chatId: string,
  to: BranchPoint,
): Promise<RestorePreview> {
  const route = await routeTo(premises, checkpoints, chatId, parse(BranchPoint, to));
  const { shadow, left, gained } = route;
  const unchecked = [...left, ...gained].filter(
    ({ problem, folder, files }) => problem || (files > 0 && folder !== shadow.folder),
  );
  return withPlan(premises, route, async ({ id, trees, editedSince }) => ({
    ...(trees ? await readDiff(shadow.trees, trees) : noChanges),
    id,
    editedSince: editedSince.map(shownPath),
    uncheckedTurns: unchecked.length,
  }));
}

/** The files go first: after a crash in between, the same rewind finds nothing left to restore. */
export async function rewindWithFiles(
  premises: Premises,
  checkpoints: Checkpoints,
  chatId: string,
  input: RestoreRequest,
): Promise<Restored> {
  const { to, preview } = parse(RestoreRequest, input);
  const route = await routeTo(premises, checkpoints, chatId, to);
  await requireIdle(premises.core, chatId);
  const restored = await withPlan(premises, route, async ({ id, trees, files, editedSince }) => {
    if (id !== preview) {
      throw new Problem("conflict", "The files have changed since that preview.", "Look at a new one, and try again.");
    }
    const { work } = route.shadow;
    const backup = editedSince.length > 0 ? join(backupFolderOf(premises, chatId), now().replaceAll(":", "-")) : null;
    if (backup)
      await work.run(["checkout-index", `--prefix=${backup}/`, "-z", "--stdin"], { input: asInput(editedSince) });
    // Git checks every file before it writes any, and never writes through a link.
    if (trees) await work.run(["read-tree", "-m", "-u", ...trees]);
    return { files, backup };
  });
  await rewindChat(premises.core, chatId, to);
  return restored;
}

async function routeTo({ core }: Premises, checkpoints: Checkpoints, chatId: string, to: BranchPoint): Promise<Route> {
  const { db } = core.store;
  const chat = await readLivingChat(db, chatId);
  const here = await readCheckpointsOfBranch(db, chat.headId);
  const there = await readCheckpointsOfBranch(db, await entryAt(db, chat, to));
  const parting = here.findIndex(({ turnId }, index) => turnId !== there[index]?.turnId);
  const shared = parting === -1 ? here.length : parting;
  const shadow = checkpoints.shadowOf((await readSetting(db, chatId)).folder);
  return { shadow, left: here.slice(shared), gained: there.slice(shared) };
}

async function withPlan<T>(premises: Premises, route: Route, use: (plan: Plan) => Promise<T>): Promise<T> {
  const { shadow } = route;
  const [left, gained] = [await editsOf(shadow, route.left), await editsOf(shadow, route.gained)];
  const wanted = new Map([...firstVersions(left), ...lastVersions(gained)]);
  if (wanted.size === 0) return use({ id: digest([]), trees: null, files: 0, editedSince: [] });
  const expected = new Map([...firstVersions(gained), ...lastVersions(left)]);
  requireFolder(shadow.folder);
  return shadow.exclusively(async () => {
    const { tree } = await takeSnapshot(premises, shadow, { also: [...wanted.keys()] });
    const trees: [string, string] = [tree, await shadow.compose(tree, wanted)];
    const edits = await shadow.edits([trees]);
    const strange = edits.filter(({ path, before }) => before !== expected.get(path) && !before.startsWith("0"));
    return use({ id: digest(edits), trees, files: edits.length, editedSince: strange.map(({ path }) => path) });
  });
}
