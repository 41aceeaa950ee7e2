import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { expandHome } from "../../base/home.ts";
import type { Entry } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import { searchBranch } from "../../continuity/branch.ts";
import { decodeText } from "../../text/decoding.ts";
import { type Keys, placeholder } from "../../text/keys.ts";
import { findPlaceholder, labelsOfKeys, labelsOfPlaceholders, mentionsPlaceholder } from "../../text/placeholders.ts";
import type { SessionStart } from "../runtime.ts";
import { type Access, changes } from "./policy.ts";

/**
 * Rejects a call that would write the placeholder where it stands for a key. The key is never put in its place, or a
 * model could have it copied or sent anywhere. `shown` are labels that the log may not hold yet.
 */
export async function refusePlaceholder(
  start: SessionStart,
  input: unknown,
  access: Access,
  shown: Iterable<string> = [],
): Promise<void> {
  const { keys, engine } = start;
  if (!keys || !changes(access) || !mentionsPlaceholder(input)) return;
  const [inFiles, literal] = [new Set<string>(), new Set<string>()];
  for (const path of pathsOf(access, start)) {
    const text = await textOf(path);
    for (const label of labelsOfKeys(keys, text)) inFiles.add(label);
    for (const label of labelsOfPlaceholders(text)) literal.add(label);
  }
  for (const label of inFiles) literal.delete(label);
  // The whole branch counts, because a summary may repeat a placeholder from before it.
  const inHistory = new Set<string>();
  for await (const entry of searchBranch(await engine.history(), { reads: () => true, needsRecord: () => true }))
    for (const label of labelsIn(entry, keys)) inHistory.add(label);
  const found = findPlaceholder(input, new Set([...shown, ...inFiles, ...inHistory]), literal);
  if (found === null) return;
  throw new Error(
    `Nothing was changed. In ${JSON.stringify(keys.redact(found))}, ${placeholder} is only a placeholder for a secret ` +
      "key that is hidden from you, and the real key is still where you read it. Leave that line alone: edit only the " +
      "other lines, append with `>>`, or copy the file with `cp`.",
  );
}

/** A prompt and a native record hold the key itself. */
function labelsIn({ message, native }: Entry, keys: Keys): string[] {
  const record: unknown = native && keys.find(native.json).length > 0 ? JSON.parse(native.json) : null;
  return [...(message?.keyLabels ?? []), ...labelsOfKeys(keys, [message, record])];
}

/** Gives every word of a command that could name a file, also inside a script that it hands to another program. */
function pathsOf(access: Access, { bound, ruleSources }: SessionStart): string[] {
  if (access.kind !== "command") return "target" in access ? [access.target.path] : [];
  const words = [...new Set(access.command.match(/[^\s"'`<>|;&(),=\0]+/g))];
  const half = limits.keyCheckedFiles / 2;
  // Only the first and last words are checked, since a long text that is being written lies in the middle.
  return [...new Set([...words.slice(0, half), ...words.slice(-half)])].map((word) =>
    resolve(bound.folder, expandHome(word, ruleSources.home)),
  );
}

async function textOf(path: string): Promise<string> {
  const stats = await stat(path).catch(() => null);
  return stats?.isFile() && stats.size <= limits.keyCheckedBytes ? readFile(path).then(decodeText, () => "") : "";
}
