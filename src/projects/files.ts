import { createReadStream, type Dirent } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join, posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { codeOf } from "../base/errors.ts";
import { isInside, mayBeInside } from "../base/paths.ts";
import { limits } from "../chat/limits.ts";
import { Problem, parse } from "../chat/problem.ts";
import { type FileEntry, FilePath, type FilePreview } from "../chat/project-file.ts";
import { decodeText } from "../text/decoding.ts";
import { mediaTypeOf } from "../workspace/attachments.ts";

/** A working folder, and the data folder, which stays closed even where it lies inside. */
export interface Bounds {
  folder: string;
  dataFolder: string;
}

/** Lists folders first, each kind in order of name. */
export async function listFiles(bounds: Bounds, path: string): Promise<FileEntry[]> {
  const entries = await readdir(await locate(bounds, path), { withFileTypes: true }).catch(explain(path));
  const files = await Promise.all(
    entries
      .filter(({ name }) => name !== ".git")
      .map(async (entry): Promise<FileEntry> => {
        const own = posix.join(path, entry.name);
        return { name: entry.name, path: own, kind: await kindOf(bounds, own, entry) };
      }),
  );
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  return files.sort((a, b) => Number(b.kind === "folder") - Number(a.kind === "folder") || byName(a.name, b.name));
}

export async function previewFile(bounds: Bounds, path: string): Promise<FilePreview> {
  const { real, bytes } = await locateFile(bounds, path);
  const start = await buffer(createReadStream(real, { end: limits.previewBytes - 1 })).catch(explain(path));
  if (mediaTypeOf(start)?.startsWith("image/")) return { path, bytes, kind: "image", text: null, isCut: false };
  const text = decodeText(start);
  if (text.includes("\0") || mediaTypeOf(start) === "application/pdf") {
    return { path, bytes, kind: "binary", text: null, isCut: false };
  }
  const isCut = bytes > start.length;
  // The cut may have torn a character.
  return { path, bytes, kind: "text", text: isCut ? text.slice(0, -1).toWellFormed() : text, isCut };
}

/** Only an image that can hold no script gets its own media type. */
export async function openFile(
  bounds: Bounds,
  path: string,
): Promise<{ content: AsyncIterable<Uint8Array>; mediaType: string }> {
  const { real } = await locateFile(bounds, path);
  const type = mediaTypeOf(await buffer(createReadStream(real, { end: 15 })).catch(explain(path)));
  return { content: createReadStream(real), mediaType: type?.startsWith("image/") ? type : "application/octet-stream" };
}

/** Returns the real path, which is then the one opened, so that what is read is what was judged. */
async function locate({ folder, dataFolder }: Bounds, path: string): Promise<string> {
  const real = await realpath(join(folder, parse(FilePath, path))).catch(explain(path));
  if (isInside(real, await realpath(folder)) && (!mayBeInside(real, dataFolder) || isInside(folder, dataFolder)))
    return real;
  throw new Problem("forbidden", `${JSON.stringify(path)} leads out of the project.`, "Choose a file inside it.");
}

async function locateFile(bounds: Bounds, path: string): Promise<{ real: string; bytes: number }> {
  const real = await locate(bounds, path);
  const stats = await stat(real).catch(explain(path));
  // Reading a pipe would wait for ever.
  if (stats.isFile()) return { real, bytes: stats.size };
  throw new Problem("invalid", `${JSON.stringify(path)} is not a file.`, "Choose a file.");
}

async function kindOf(bounds: Bounds, path: string, entry: Dirent): Promise<FileEntry["kind"]> {
  const follow = async (): Promise<Pick<Dirent, "isDirectory" | "isFile">> => stat(await locate(bounds, path));
  const target = entry.isSymbolicLink() ? await follow().catch(() => null) : entry;
  return target?.isDirectory() ? "folder" : target?.isFile() ? "file" : "closed";
}

function explain(path: string): (error: unknown) => never {
  return (error) => {
    const [code, name] = [codeOf(error), JSON.stringify(path)];
    if (code === "ENOENT") throw new Problem("not_found", `There is no ${name} in the project.`, "Check the path.");
    if (code === "ENOTDIR") throw new Problem("invalid", `${name} is not a folder, or not in one.`, "Check the path.");
    throw new Problem("invalid", `${name} cannot be opened (${code}).`, "Check its permissions and its links.");
  };
}
