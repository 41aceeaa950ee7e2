import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { parseSettings } from "../../text/claude-files.ts";
import { decodeText, describeBadBytes } from "../../text/decoding.ts";

// Every turn reads the set-up, so all of this is synchronous: a trip to the thread pool takes longer than a `stat`.

/** `error` says why the file could not be read. A missing file has neither field. */
export interface FileRead<Value> {
  value?: Value;
  error?: string;
}

/** Makes a reader that parses a file again only once it has changed. `parse` also gets what it last made of it. */
export function cachedReader<Value>(
  parse: (bytes: Buffer, path: string, last?: Value) => Value,
  maxBytes: number = limits.settingsFileBytes,
): (path: string) => FileRead<Value> {
  const known = new Map<string, FileRead<Value> & { version: string }>();
  return (path) => {
    const stats = existsSync(path) ? statSync(path, { bigint: true, throwIfNoEntry: false }) : undefined;
    // Opening a pipe could wait for ever.
    if (!stats?.isFile()) return {};
    const version = `${stats.ino} ${stats.size} ${stats.ctimeNs}`;
    const last = known.get(path);
    if (last?.version === version) return last;
    let read: FileRead<Value>;
    try {
      if (stats.size > maxBytes) throw new Error("it is too large");
      read = { value: parse(readFileSync(path), path, last?.value) };
    } catch (error) {
      // The file may be half written, and what it last held is then the better guess.
      read = { value: last?.value, error: `It cannot be read: ${messageOf(error).replace(/\.$/, "")}.` };
    }
    if (known.size >= limits.cachedSetupFiles) known.clear();
    known.set(path, { ...read, version });
    return read;
  };
}

export type Fields = Record<string, unknown>;

/** Whatever is not an object has no fields. */
export function fieldsOf(value: unknown): Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Fields) : {};
}

export function parseJson(bytes: Buffer, path: string): Fields {
  const { content, error } = parseSettings(decodeText(bytes));
  const cause = describeBadBytes(bytes, basename(path)) ?? error;
  if (cause) throw new Error(cause);
  if (content !== undefined && content !== fieldsOf(content)) throw new Error("it holds no JSON object");
  return fieldsOf(content);
}

export const readJson = cachedReader(parseJson);

/** The names are sorted, since they end up in a request whose bytes must not change. */
export function namesIn(folder: string): string[] {
  try {
    const names = existsSync(folder) ? readdirSync(folder) : [];
    return names.filter((name) => !name.startsWith(".")).sort();
  } catch {
    // It is a file, or a folder that is closed to us.
    return [];
  }
}

/** Finds the Markdown files at or below a path. It follows links, and enters each folder once. */
export function markdownFilesAt(path: string, entered = new Set<string>()): string[] {
  if (!existsSync(path)) return [];
  if (path.endsWith(".md")) return [path];
  const real = realPathOf(path);
  if (entered.has(real) || entered.size >= limits.setupFolderEntries) return [];
  entered.add(real);
  return namesIn(path).flatMap((name) => markdownFilesAt(join(path, name), entered));
}

export function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : path;
}

/** Gives a folder and its parents up to its repository's root, nearest first. The home folder is never such a parent. */
export function foldersUpToRoot(folder: string, home: string): string[] {
  const folders = [folder];
  for (let at = folder; !existsSync(join(at, ".git")); at = dirname(at)) {
    if (dirname(at) === at || dirname(at) === home) return [folder];
    folders.push(dirname(at));
  }
  return folders;
}
