import type { FileChange, UntickedFile } from "../chat/changes.ts";
import type { FileGroup } from "../chat/move-preview.ts";
import { formatBytes, plural } from "./amounts.ts";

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

export const untickedReasons: Record<UntickedFile["reason"], string> = {
  unknown_author: "It cannot be told whether the agent or someone else changed it.",
  conflict: "Someone else changed the same part, and restoring it would replace their change.",
  blocked: "Something else has taken its place, and must be moved first.",
};

// This stands apart from the schemas, since the web app does not load zod.

export function describeGroup({ path, files, bytes }: FileGroup): string {
  return `${path} (${path.endsWith("/") ? `${plural(files, "file")}, ` : ""}${formatBytes(bytes)})`;
}
