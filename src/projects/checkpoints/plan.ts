import { digest } from "../../base/digest.ts";
import type { UntickedFile } from "../../chat/changes.ts";
import { Problem } from "../../chat/problem.ts";
import { fromRaw } from "../git/raw-paths.ts";
import type { AgentEdit } from "./changes.ts";
import { applyEdits, byFile } from "./merge.ts";
import { type Edit, noFile, type ShadowRepository } from "./shadow.ts";
import { storeFiles } from "./snapshot.ts";
import { findObstacles } from "./write-files.ts";

/** One file as it is now, and as a restore would leave it. */
interface PlannedEdit extends Edit {
  isEditedSince: boolean;
  untickedFor: UntickedFile["reason"] | null;
}

export interface Plan {
  id: string;
  files: PlannedEdit[];
}

export const emptyPlan: Plan = { id: digest([]), files: [] };

interface Ticks {
  include?: string[];
  exclude?: string[];
}

/** Works out what these edits would make of the files as they are now. Call it within the shadow's lock. */
export async function planRestore(shadow: ShadowRepository, edits: readonly AgentEdit[]): Promise<Plan> {
  const editsByFile = byFile(edits);
  const present = await storeFiles(shadow, [...editsByFile.keys()]);
  const files: PlannedEdit[] = [];
  for (const [path, own] of editsByFile) {
    const before = present.get(path) ?? noFile;
    const { result: after, hasConflict } = await applyEdits(shadow, before, own);
    if (after === before) continue;
    const isEditedSince = own.length > 1 || own[0]?.before !== before;
    const doubt = own.every(({ isSure }) => isSure) ? null : "unknown_author";
    files.push({ path, before, after, isEditedSince, untickedFor: hasConflict ? "conflict" : doubt });
  }
  const obstacles = await findObstacles(shadow.folder, tickedByDefault(files));
  for (const file of files) if (obstacles.has(file.path)) file.untickedFor = "blocked";
  files.sort((a, b) => (a.path < b.path ? -1 : 1));
  return { id: digest(files), files };
}

/** Returns the files that a restore is to change. A name that the plan lacks is refused, since it may be a slip. */
export async function chooseFiles(
  shadow: ShadowRepository,
  { files }: Plan,
  { include = [], exclude = [] }: Ticks,
): Promise<Edit[]> {
  const [listed, ticked, unticked] = [
    new Set(files.map(({ path }) => fromRaw(path))),
    new Set(include),
    new Set(exclude),
  ];
  for (const path of [...include, ...exclude]) {
    const name = JSON.stringify(path);
    if (!listed.has(path))
      throw new Problem("invalid", `The preview lists no file ${name}.`, "Give a path as it shows there.");
    if (ticked.has(path) && unticked.has(path)) {
      throw new Problem("invalid", `The file ${name} is both included and excluded.`, "Choose one of the two.");
    }
  }
  const chosen = files.filter(({ path, untickedFor }) =>
    untickedFor ? ticked.has(fromRaw(path)) : !unticked.has(fromRaw(path)),
  );
  const [blocked] = await findObstacles(shadow.folder, chosen);
  if (!blocked) return chosen;
  const [path, obstacle] = blocked.map(fromRaw);
  const detail = `${path} cannot be restored while ${obstacle} is in its way. Nothing was changed.`;
  throw new Problem("conflict", detail, "Move that away, or leave the file out.");
}

function tickedByDefault(files: readonly PlannedEdit[]): PlannedEdit[] {
  return files.filter(({ untickedFor }) => untickedFor === null);
}
