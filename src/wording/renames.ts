import type { FileChange } from "../chat/changes.ts";

/** A change as people see it, where a rename is one change of two paths. */
export type ShownChange<File extends FileChange = FileChange> = Omit<File, "status"> & {
  status: FileChange["status"] | "renamed";
  /** A rename has the old path and then the new one. */
  paths: string[];
};

export function joinRenames<File extends FileChange>(files: File[]): ShownChange<File>[] {
  const deleted = new Set(files.flatMap(({ status, path }) => (status === "deleted" ? path : [])));
  const oldPaths = new Set(files.map(({ renamedFrom }) => renamedFrom?.path));
  return files
    .filter(({ path }) => !oldPaths.has(path))
    .map((file): ShownChange<File> => {
      const { path, renamedFrom: old } = file;
      if (!old || !deleted.has(old.path)) return { ...file, paths: [path] };
      return { ...file, status: "renamed", lines: old.lines, patch: old.patch, paths: [old.path, path] };
    });
}
