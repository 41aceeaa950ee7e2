import { type Stats, statSync } from "node:fs";

/** A stamp changes when its file does, and is made without opening the file. Stamps are stored, so their form stays. */
export function stampOf({ size, mtimeMs }: Stats): string {
  return `${size}:${mtimeMs}`;
}

/** It is empty where there is no such file. */
export function readStamp(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? stampOf(stats) : "";
  } catch {
    return "";
  }
}
