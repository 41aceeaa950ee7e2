import { lstat } from "node:fs/promises";
import { limits } from "../../chat/limits.ts";
import { onDisk } from "../git/raw-paths.ts";

/** When each of some files was first seen to change. A file that changed once has had only one writer. */
export interface FirstChanges {
  times: Map<string, number>;
  stop(): void;
}

export async function watchFirstChanges(folder: string, paths: readonly string[]): Promise<FirstChanges> {
  const timeOf = async (path: string): Promise<number | undefined> =>
    (await lstat(onDisk(folder, path)).catch(() => null))?.ctimeMs;
  const atStart = await Promise.all(paths.map(timeOf));
  const times = new Map<string, number>();
  async function check(): Promise<void> {
    for (const [at, path] of paths.entries()) {
      const time = times.has(path) ? atStart[at] : await timeOf(path);
      if (time !== atStart[at] && !times.has(path)) times.set(path, time ?? Date.now());
    }
  }
  const timer = paths.length > 0 ? setInterval(check, limits.namedFileCheckMs).unref() : undefined;
  return { times, stop: () => clearInterval(timer) };
}
