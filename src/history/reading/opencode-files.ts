import { readdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { digest } from "../../base/digest.ts";
import type { Damage } from "../../chat/import.ts";
import { Problem } from "../../chat/problem.ts";
import { type Fields, fieldsIn, listIn } from "./fields.ts";
import type { SessionStore, StoredMessage } from "./opencode-store.ts";
import { parseRecord } from "./salvage.ts";
import { readHead, readMessages, readWholeText } from "./whole-file.ts";

/** What `opencode export` prints. */
export const exported: SessionStore = {
  async list(path) {
    const { head, hasMessages } = await readHead(path);
    if (head.info) return [{ info: fieldsIn(head.info), hasMessages }];
    throw new Problem("invalid", "This export of opencode's is cut off or is not JSON.", "Export it again.");
  },
  async read({ path }, take, damage) {
    async function* messages(): AsyncGenerator<StoredMessage> {
      let number = 0;
      // Records are told apart by their ids, so one that has none is named by its place.
      for await (const message of readMessages(path, damage)) {
        const info = { id: `message ${++number}`, ...fieldsIn(message.info) };
        yield { info, parts: listIn(message.parts).map((part, index) => ({ id: `${info.id} ${index}`, ...part })) };
      }
    }
    await take(fieldsIn((await readHead(path)).head.info), messages());
  },
};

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
