import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { parse, TomlError } from "smol-toml";
import { codeOf, messageOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { decodeText } from "../../text/decoding.ts";

export type Table = Record<string, unknown>;

/** Reads the user's own config.toml. Codex itself does not start on a broken one. */
export function readUserConfig(folder: string): Table {
  const path = join(folder, "config.toml");
  try {
    return parse(readUserFile(path) ?? "");
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The error's own text quotes the file, which may hold a token.
    throw unreadable(path, `line ${error.line} is not valid TOML`);
  }
}

/** Gives undefined where there is no such file. */
export function readUserFile(path: string): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    if (stats.size > limits.settingsFileBytes) throw new Error("it is too large");
    return decodeText(readFileSync(path));
  } catch (error) {
    if (codeOf(error) === "ENOTDIR") return undefined;
    throw unreadable(path, codeOf(error) ?? messageOf(error));
  }
}

function unreadable(path: string, cause: string): Problem {
  return new Problem("conflict", `${path} cannot be read: ${cause}.`, "Correct that file, and try again.");
}

export function tableOf(value: unknown): Table {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Table) : {};
}

export function stringOf(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function stringsOf(value: unknown): string[] {
  return Array.isArray(value) ? value.filter((each) => typeof each === "string") : [];
}

export function pick(table: Table, names: readonly string[]): Table {
  return Object.fromEntries(Object.entries(table).filter(([name]) => names.includes(name)));
}
