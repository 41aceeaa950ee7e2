import { constants, type Dirent } from "node:fs";
import { type FileHandle, mkdir, open, readdir, readlink, realpath, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { foldSpelling } from "../../base/paths.ts";

// File tools run in the server, outside any sandbox. A path that was checked has no link in it, so these functions
// refuse any link that a command has put there since.

const { O_CREAT, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_TRUNC, O_WRONLY } = constants;

export function openToRead(path: string): Promise<FileHandle> {
  return openFile(path, O_RDONLY);
}

/** Makes the file and its folders if need be. */
export async function saveFile(path: string, data: Parameters<typeof writeFile>[1], mode?: number): Promise<void> {
  await makeFolder(dirname(path));
  const file = await openFile(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
  await writeFile(file, data).finally(() => file.close());
}

export function listFolder(path: string): Promise<Dirent[]> {
  return withFolder(path, (held) => readdir(held, { withFileTypes: true }));
}

function openFile(path: string, flags: number, mode?: number): Promise<FileHandle> {
  // Opening a pipe would otherwise wait for ever.
  return withFolder(dirname(path), (held) =>
    open(join(held, basename(path)), flags | O_NOFOLLOW | O_NONBLOCK, mode),
  ).catch((error) => {
    const code = codeOf(error);
    if (code === "ELOOP") throw swapped(path);
    throw code
      ? Object.assign(new Error(`${path} ${code === "ENOENT" ? "does not exist" : `cannot be opened (${code})`}.`), {
          code,
        })
      : error;
  });
}

async function makeFolder(path: string): Promise<void> {
  try {
    await withFolder(path, async () => {});
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    await makeFolder(dirname(path));
    await withFolder(dirname(path), (held) => mkdir(join(held, basename(path)), { recursive: true }));
  }
}

/** Gives `work` a path that keeps leading to this very folder. Only Linux has one, and only Linux has the sandbox. */
async function withFolder<Result>(path: string, work: (held: string) => Promise<Result>): Promise<Result> {
  const folder = await open(path, O_RDONLY | O_DIRECTORY);
  try {
    const isLinux = process.platform === "linux";
    const held = isLinux ? `/proc/self/fd/${folder.fd}` : path;
    // A Mac's disk may store a new folder's name in another Unicode form.
    const isSame = isLinux
      ? (await readlink(held)) === path
      : foldSpelling(await realpath(held)) === foldSpelling(path);
    if (!isSame) throw swapped(path);
    return await work(held);
  } finally {
    await folder.close();
  }
}

function swapped(path: string): Error {
  return new Error(`${path} became a link after it was checked, so it was not opened.`);
}
