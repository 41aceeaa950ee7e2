import { existsSync } from "node:fs";
import { readdir, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { readCheckpointFolders } from "../../store/checkpoints.ts";
import { type ProjectDeps, sharedFolderOf } from "../deps.ts";
import { joinRecords } from "../git/raw-paths.ts";
import { credentialsIn } from "./credentials.ts";
import { noFile, ShadowRepository, scrubbedMark, shadowPath } from "./shadow.ts";

/** Takes credentials out of the snapshots of format 8, also in the backups that lie in the data folder. */
export async function scrubSnapshots(deps: ProjectDeps): Promise<void> {
  const { env, dataFolder } = deps;
  const backups = await readdir(join(dataFolder, "backups")).catch(() => []);
  const copies = backups.filter((name) => !name.includes(".partial-")).map((name) => join(dataFolder, "backups", name));
  for (const place of [sharedFolderOf(deps), ...copies]) {
    for (const name of await readdir(join(place, "checkpoints")).catch(() => [])) {
      const path = join(place, "checkpoints", name);
      if (existsSync(scrubbedMark(path))) continue;
      const folders = await readCheckpointFolders(deps.store.db);
      // A backup may hold a folder that has since been forgotten. Its paths alone then decide.
      const folder = folders.find((each) => basename(shadowPath("", each)) === name) ?? "/";
      const shadow = new ShadowRepository(path, folder, env, deps.coordinator.withLock, credentialsIn(folder, deps));
      await shadow
        .exclusively(() => scrub(shadow))
        .catch((err) => deps.log.error({ err, path }, "could not take credentials out of old checkpoints"));
    }
  }
}

/** Only the contents go, so that every tree keeps its id and the rows that name it still hold. */
async function scrub(shadow: ShadowRepository): Promise<void> {
  const { trees: git, path, isCredential } = shadow;
  const last = await git.line(["write-tree", "--missing-ok"]);
  const blank = await shadow.blankDraft(git);
  const empty = await blank.line(["write-tree"]);
  // Nothing refers to a snapshot, so each is dangling. So is a file that a snapshot dropped before it was complete.
  const { output } = await blank.attempt(["fsck", "--connectivity-only", "--dangling", "--no-progress"]);
  const dangling = (kind: string): string[] =>
    output.toString().match(new RegExp(`(?<=^dangling ${kind} )\\w+`, "gm")) ?? [];
  const snapshots = [last, ...dangling("tree")];
  const edits = (await shadow.edits(snapshots.map((tree, at) => [snapshots[at - 1] ?? empty, tree]))).flat();
  const contentsOf = (some: typeof edits): string[] =>
    some.flatMap(({ after }) => (after === noFile ? [] : after.slice(after.indexOf(" ") + 1)));
  const secrets = edits.filter((edit) => isCredential(edit.path));
  const needed = new Set(contentsOf(edits.filter((edit) => !isCredential(edit.path))));

  const input = joinRecords([...new Set(secrets.map((edit) => edit.path))]);
  await git.with({ GIT_WORK_TREE: path }).run(["update-index", "--force-remove", "-z", "--stdin"], { input });
  for (const id of [...contentsOf(secrets), ...dangling("blob")]) {
    if (!needed.has(id)) await rm(join(path, "objects", id.slice(0, 2), id.slice(2)), { force: true });
  }
  await writeFile(scrubbedMark(path), "");
}
