import { readdir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { codeOf } from "../base/errors.ts";
import { Problem } from "../chat/problem.ts";
import { resolveFolder } from "../workspace/folders.ts";

export const FolderListing = z
  .object({
    path: z.string(),
    parent: z.string().nullable(),
    folders: z.array(z.object({ name: z.string(), path: z.string() })),
  })
  .meta({ id: "FolderListing" });
export type FolderListing = z.infer<typeof FolderListing>;

/**
 * Returns the folders inside one of the server's, for choosing a project's. Hidden ones can be typed, but are not
 * listed.
 */
export async function browseFolder(typed: string, home: string): Promise<FolderListing> {
  const path = resolveFolder(typed, home);
  const entries = await readdir(path, { withFileTypes: true }).catch((error) => {
    throw new Problem("invalid", `The folder ${path} cannot be opened (${codeOf(error)}).`, "Choose another.");
  });
  const folders: FolderListing["folders"] = [];
  for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
    const folder = { name: entry.name, path: join(path, entry.name) };
    const target = entry.isSymbolicLink() ? await stat(folder.path).catch(() => null) : entry;
    if (target?.isDirectory()) folders.push(folder);
  }
  folders.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return { path, parent: dirname(path) === path ? null : dirname(path), folders };
}
