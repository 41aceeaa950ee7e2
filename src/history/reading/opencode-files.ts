import { readdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { digest } from "../../base/digest.ts";
import type { Damage } from "../../chat/import.ts";
import { Problem } from "../../chat/problem.ts";
import { type Fields, fieldsIn, listIn } from "./fields.ts";
import type { SessionStore, StoredMessage } from "./opencode-store.ts";
import { parseRecord } from "./salvage.ts";
import { readWholeText } from "./whole-file.ts";

/** What `opencode export` prints. */
export const exported: SessionStore = {
  async list(path) {
    const { info, messages } = await readExport(path);
    return [{ info, hasMessages: messages.length > 0 }];
  },
  async read({ path }, take) {
    const { info, messages } = await readExport(path);
    await take(info, messages);
  },
};

async function readExport(path: string): Promise<{ info: Fields; messages: StoredMessage[] }> {
  const text = await readWholeText(path);
  // Some versions print a line of their own first.
  const whole = parseRecord(text.slice(text.indexOf("{")))?.fields;
  if (!whole) throw new Problem("invalid", "This export of opencode's is cut off or is not JSON.", "Export it again.");
  const messages = listIn(whole.messages).map(({ info, parts }) => ({ info: fieldsIn(info), parts: listIn(parts) }));
  return { info: fieldsIn(whole.info), messages };
}

/**
 * Before it had a database, opencode kept a file for each record: `session/<project>/<session>.json`,
 * `message/<session>/<message>.json` and `part/<message>/<part>.json`.
 */
export const storage: SessionStore = {
  async list(path) {
    const info = parseRecord(await readWholeText(path))?.fields;
    if (!info) return null;
    const names = await filesIn(path, "message", info.id);
    const last = await stat(names.at(-1) ?? path);
    const row = {
      id: String(info.id),
      stamp: digest(info, names.length, last.mtimeMs),
      bytes: last.size * names.length,
    };
    return [{ info, hasMessages: names.length > 0, row }];
  },
  async read({ path }, take, damage) {
    const info = parseRecord(await readWholeText(path))?.fields ?? {};
    async function* messages(): AsyncGenerator<StoredMessage> {
      for (const message of await recordsIn(await filesIn(path, "message", info.id), damage))
        yield { info: message, parts: await recordsIn(await filesIn(path, "part", message.id), damage) };
    }
    await take(info, messages());
  },
};

async function filesIn(sessionFile: string, kind: "message" | "part", id: unknown): Promise<string[]> {
  if (typeof id !== "string" || !/^\w+$/.test(id)) return [];
  const folder = join(sessionFile, "../../..", kind, id);
  const names = await readdir(folder).catch(() => []);
  const records = names.filter((name) => name.endsWith(".json")).sort();
  return records.map((name) => join(folder, name));
}

async function recordsIn(paths: string[], damage: Damage[]): Promise<Fields[]> {
  const records: Fields[] = [];
  for (const path of paths) {
    const record = parseRecord(await readWholeText(path));
    if (record) records.push(record.fields);
    else damage.push({ line: 1, detail: `${basename(path)} is cut off or is not JSON, and was left out.` });
  }
  return records;
}
