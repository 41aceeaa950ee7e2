import { readFileSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { detailOf, type Failure } from "../failure.ts";
import type { ConfigWarning } from "./protocol.ts";

/**
 * Codex's terminal does not start on broken settings or rules, but its server only warns, and goes on without any of
 * them. Gives undefined for a lesser warning. `home` holds our copies of the files in the user's `folder`.
 */
export function failureOfWarning(warning: ConfigWarning, home: string, folder: string): Failure | undefined {
  const { summary, path, range } = warning;
  const details = warning.details ?? summary;
  const isCopy = path?.startsWith(realpathSync(home));
  if (summary.startsWith("Error parsing rules")) {
    const file = path && isCopy ? join(folder, "rules", basename(path)) : (path ?? join(folder, "rules"));
    // The lines that follow quote our copy.
    return refusedFile(file, /^(?:.*: )?error: (.*)$/m.exec(details.replace(/^.*Traceback.*$/m, ""))?.[1] ?? details);
  }
  if (!summary.startsWith("Invalid configuration")) return undefined;
  if (path && !isCopy) return refusedFile(path, details);
  // A line's number means nothing in the user's file, but its key does.
  const line = path && range && readFileSync(path, "utf8").split("\n")[range.start.line - 1];
  const key = /^\S+(?= = )/.exec(line ?? "")?.[0];
  return refusedFile(join(folder, "config.toml"), details.replace(/^.*config\.toml:\d+:\d+: /, key ? `${key}: ` : ""));
}

export function refusedFile(file: string, cause: string): Failure {
  const detail = detailOf(`Codex does not accept ${file}: ${cause}`);
  return { kind: "other", detail, remedy: "Correct that file, and try again." };
}
