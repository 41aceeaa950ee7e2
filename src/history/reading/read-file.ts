import { limits } from "../../chat/limits.ts";
import type { Format, Session } from "./format.ts";
import { formats } from "./formats.ts";
import { readText } from "./json-lines.ts";
import { readStart } from "./whole-file.ts";

export type Identity =
  | { kind: "sessions"; format: Format; sessions: Session[] }
  | { kind: "archive" }
  | { kind: "empty" }
  | { kind: "other" };

/** A tool such as jq may have put the keys in another order. */
const startOfArchive = /^\s*\{\s*"(format|version|project|chat|branches|turns|entries|files)"/;
const markOfArchive = /(?<!\\)"format"\s*:\s*"throughline-chat"/;

/** Tells what a file is from its content. */
export async function identify(path: string): Promise<Identity> {
  const start = await readStart(path, limits.firstReadBytes);
  if (startOfArchive.test(start) && (await hasMarkOfArchive(path))) return { kind: "archive" };
  const found = await findSessions(path, start);
  if (found) return found;
  const longer = await readStart(path, limits.identifyBytes);
  if (longer.trim() === "") return { kind: "empty" };
  return (longer.length > start.length && (await findSessions(path, longer))) || { kind: "other" };
}

async function findSessions(path: string, text: string): Promise<Identity | null> {
  for (const format of formats) {
    const sessions = await format.list({ path, text });
    if (sessions) return { kind: "sessions", format, sessions };
  }
  return null;
}

async function hasMarkOfArchive(path: string): Promise<boolean> {
  let previous = "";
  for await (const piece of readText(path)) {
    if (markOfArchive.test(previous + piece)) return true;
    previous = piece;
  }
  return false;
}
