import { sha256 } from "../../base/digest.ts";
import { narrower } from "../../chat/permissions.ts";
import type { Permissions } from "../../chat/project.ts";
import { findChild } from "../../store/automation/children.ts";
import { readAbandonedHeads } from "../../store/branches.ts";
import { type ChatRow, readChatRows } from "../../store/chats.ts";
import { readWholeEntry } from "../../store/entries.ts";
import { readFamilyRoot, readReached } from "../../store/family.ts";
import { readFile, readFilesOfEntry } from "../../store/files.ts";
import { readSourceOfChat } from "../../store/history/imported.ts";
import { readProject } from "../../store/projects.ts";
import { readPrompts } from "../../store/prompts.ts";
import type { Database } from "../../store/schema/tables.ts";
import { readReply, readTurnRow } from "../../store/turns.ts";
import type { Keys } from "../../text/keys.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { type Archive, type ArchivedEntry, type ArchivedTurn, archivedTurn } from "./archive.ts";

/** Yields a chat with all of its branches, native records and files. It holds one entry in memory at a time. */
export async function* exportJson(db: Database, chat: ChatRow, keys: Keys): AsyncGenerator<string> {
  const opening = await openingOf(db, chat);
  const reached = await readReached(db, chat.id);
  /** A file is named by the hash of its bytes, so one in which a key is redacted gets another name. */
  const hashes = new Map<string, string>();
  const contentOf = async (hash: string): Promise<Uint8Array> => keys.redactBytes(await readFile(db, hash));

  async function jsonOf(value: object, files: readonly string[]): Promise<string> {
    let json = JSON.stringify(keys.redactAll(value));
    for (const hash of files) {
      const renamed = hashes.get(hash) ?? sha256(await contentOf(hash));
      hashes.set(hash, renamed);
      if (renamed !== hash) json = json.replaceAll(hash, renamed);
    }
    return json;
  }

  async function* turns(): AsyncGenerator<string> {
    for (const turn of await readTurns(db, chat.id, reached)) {
      const files = turn.prompts.flatMap((prompt) => prompt.files.map(({ hash }) => hash));
      yield jsonOf(turn, files);
    }
  }
  async function* entries(): AsyncGenerator<string> {
    for (const entryId of reached.keys()) {
      const { id, parentId, turnId, createdAt, parentCallId, message, native } = await readWholeEntry(db, entryId);
      const files = await readFilesOfEntry(db, id);
      const entry: ArchivedEntry = { id, parentId, turnId, createdAt, parentCallId, message, native };
      yield jsonOf(files.length > 0 ? { ...entry, files } : entry, files);
    }
  }
  async function* files(): AsyncGenerator<string> {
    for (const [hash, renamed] of hashes)
      yield `"${renamed}":"${Buffer.from(await contentOf(hash)).toString("base64")}"`;
  }

  yield `${JSON.stringify(keys.redactAll(opening)).slice(0, -1)},\n"turns":[`;
  yield* separated(turns());
  yield '],\n"entries":[';
  yield* separated(entries());
  yield '],\n"files":{';
  yield* separated(files());
  yield "}}\n";
}

async function* separated(items: AsyncIterable<string>): AsyncGenerator<string> {
  let separator = "\n";
  for await (const item of items) {
    yield separator + item;
    separator = ",\n";
  }
}

async function openingOf(db: Database, row: ChatRow): Promise<Omit<Archive, "turns" | "entries" | "files">> {
  const { id, title, model, thinking, permissions, account, forkedFrom, headId, createdAt, updatedAt } = row;
  const marks = {
    titledByUser: Boolean(row.titledByUser),
    archived: Boolean(row.archived),
    starred: Boolean(row.starred),
  };
  const continuity = row.continuity === null ? null : Boolean(row.continuity);
  const effectivePermissions = await readEffectivePermissions(db, id);
  const settings = { model, thinking, permissions, effectivePermissions, account, continuity };
  const { path, name, denyRules, sandbox, userSetup } = await readProject(db, row.projectId);
  const [founder, source] = [await readFamilyRoot(db, id), await readSourceOfChat(db, id)];
  const history = { forkedFrom, founder, source, headId, createdAt, updatedAt };
  return {
    format: "throughline-chat",
    version: 1,
    project: { path, name, denyRules, sandbox, userSetup },
    chat: { id, title, ...marks, ...settings, ...history },
    branches: await readAbandonedHeads(db, id),
  };
}

/** The copy has no parent and no trigger, so what those imposed on the chat has to become its own setting. */
async function readEffectivePermissions(db: Database, chatId: string): Promise<Permissions> {
  const imposed = [(await readChatContext(db, chatId)).permissions];
  const turns = await db.selectFrom("turns").select(["origin", "permissions"]).where("chatId", "=", chatId).execute();
  if (!turns.some(({ origin }) => origin === "user")) imposed.push(...turns.flatMap((turn) => turn.permissions ?? []));
  const child = await findChild(db, chatId);
  const [parent] = child ? await readChatRows(db, { id: child.parentId }) : [];
  if (parent) imposed.push(await readEffectivePermissions(db, parent.id));
  return imposed.reduce(narrower);
}

/** Reads the turns that the chat reaches, and its own that were cancelled before they started. */
async function readTurns(db: Database, chatId: string, reached: ReadonlyMap<string, string>): Promise<ArchivedTurn[]> {
  const lastReached = new Map([...reached].map(([entryId, turnId]) => [turnId, entryId]));
  const own = await db
    .selectFrom("turns")
    .select("id")
    .where("chatId", "=", chatId)
    .where("endedAt", "is not", null)
    .execute();
  const turns: ArchivedTurn[] = [];
  for (const id of new Set([...lastReached.keys(), ...own.map((turn) => turn.id)])) {
    const row = await readTurnRow(db, id);
    const prompts = await readPrompts(db, id);
    const lastEntryId = lastReached.get(id) ?? null;
    // Where a fork began in the middle of a turn, the rest of that turn is not the fork's to export.
    const said =
      lastEntryId === row.lastEntryId
        ? { prompts, reply: await readReply(db, row) }
        : { prompts: prompts.filter((prompt) => reached.has(prompt.id)), reply: null };
    turns.push(archivedTurn({ ...row, lastEntryId }, said));
  }
  return turns.sort((a, b) => a.chatId.localeCompare(b.chatId) || a.position - b.position);
}
