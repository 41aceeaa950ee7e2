import { sha256 } from "../../base/digest.ts";
import { limits } from "../../chat/limits.ts";
import { filesOf } from "../../chat/message.ts";
import { narrower } from "../../chat/permissions.ts";
import { describeIssues, Problem } from "../../chat/problem.ts";
import type { Permissions } from "../../chat/project.ts";
import { announceChat, defaultChatRow, insertChat } from "../../store/chats.ts";
import { saveFile } from "../../store/files.ts";
import { findChatOfSource, insertImportedChat } from "../../store/history/imported.ts";
import { type FileOutcome, saveOutcomes } from "../../store/history/imports.ts";
import { countTurns, findPlace, insertBranches, insertHistory, noRows } from "../../store/history/rows.ts";
import { readProject } from "../../store/projects.ts";
import type { Database } from "../../store/schema/tables.ts";
import { formatBytes } from "../../wording/amounts.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { Archive, rowOfTurn } from "../export/archive.ts";
import { hasBadBytes, readText } from "../reading/json-lines.ts";
import { alreadyImported } from "./append.ts";
import type { FoundFile } from "./find-files.ts";
import { describeGrowth, growChat } from "./grow-chat.ts";
import type { Job } from "./job.ts";
import { modelHere } from "./new-chat.ts";
import { projectOfFolder } from "./projects.ts";

/** Brings a JSON export back under its own ids. If the chat is here already, it gains the entries that it lacks. */
export async function restoreArchive(job: Job, found: FoundFile): Promise<void> {
  const { store } = job.deps;
  const archive = await readArchive(found);
  const { founder, source: named, effectivePermissions, ...chat } = archive.chat;
  const report = (db: Database, outcome: FileOutcome["outcome"], reason: string): Promise<void> =>
    saveOutcomes(db, job.importId, [{ file: found.file, stamp: found.stamp, outcome, reason, chatId: chat.id }]);

  if (await hasRow(store.db, "chats", chat.id)) {
    let messages = 0;
    for (const { id, message } of archive.entries) if (message && !(await findPlace(store.db, id))) messages += 1;
    if (messages === 0) return store.write(({ db }) => report(db, "known", alreadyImported), { area: "imports" });
    return growChat(job, chat.id, async ({ db }) => {
      await insertMissing(db, archive, (await readChatContext(db, chat.id)).permissions);
      await report(db, "appended", describeGrowth(messages));
      return { live: chat.headId ?? undefined, others: archive.branches };
    });
  }

  const accounts = await job.deps.accounts.list();
  await store.write(
    async (transaction) => {
      const { db } = transaction;
      const { path, ...ofProject } = archive.project;
      const project = await readProject(db, await projectOfFolder(job, transaction, path, ofProject));
      const permissions = permissionsHere(archive.chat, project.permissions);
      await insertMissing(db, archive, permissions ?? project.permissions);
      const isParentHere = chat.forkedFrom === null || (await hasRow(db, "chats", chat.forkedFrom));
      await insertChat(db, {
        ...defaultChatRow(project.id, ""),
        ...chat,
        model: modelHere(job, chat.model),
        permissions,
        account: accounts.some(({ name }) => name === chat.account) ? chat.account : null,
        // Chats that share entries must be of one family, even if the chats between them were never imported.
        forkedFrom: isParentHere ? chat.forkedFrom : founder,
        titledByUser: Number(chat.titledByUser),
        continuity: chat.continuity === null ? null : Number(chat.continuity),
        archived: Number(chat.archived),
        starred: Number(chat.starred),
        cause: "imported",
      });
      await insertBranches(db, chat.id, archive.branches);
      const importedTurns = (await countTurns(db, chat.id)).count;
      const source = named !== null && !(await findChatOfSource(db, named)) ? named : chat.id;
      await insertImportedChat(db, { chatId: chat.id, importId: job.importId, source, importedTurns });
      await report(db, "chat", "");
      await announceChat(transaction, chat.id);
    },
    { installation: true },
  );
}

/** The result is no wider than the chat was, and no wider than its new project. Null follows that project. */
function permissionsHere(chat: Archive["chat"], ofProject: Permissions): Permissions | null {
  const allowed = [chat.permissions ?? ofProject, chat.effectivePermissions, ofProject].reduce(narrower);
  return chat.permissions === null && allowed === ofProject ? null : allowed;
}

async function readArchive({ file, bytes }: FoundFile): Promise<Archive> {
  if (bytes > limits.archiveBytes) {
    throw new Problem(
      "too_large",
      `An export may be at most ${formatBytes(limits.archiveBytes)}.`,
      "Export a shorter fork of the chat.",
    );
  }
  let text = "";
  for await (const piece of readText(file)) text += piece;
  if (text.includes("\ufffd") && (await hasBadBytes(file))) throw damaged("It is not UTF-8.");
  const parsed = Archive.safeParse(parseJson(text.trim()));
  if (!parsed.success) throw damaged(describeIssues(parsed.error));
  const fault = faultOf(parsed.data);
  if (fault) throw damaged(fault);
  return parsed.data;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw damaged("it is cut off, or is not JSON.");
  }
}

function damaged(fault: string): Problem {
  return new Problem(
    "invalid",
    `The export cannot be read: ${fault}`,
    "Export the chat again, or upgrade Throughline.",
  );
}

/** Returns what the file names and does not hold. */
function faultOf({ chat, branches, turns, entries, files }: Archive): string | undefined {
  const turnIds = new Set(turns.map(({ id }) => id));
  const seen = new Set<string | null>([null]);
  for (const { id, parentId, turnId, message, files: hashes = [] } of entries) {
    if (seen.has(id) || !seen.has(parentId) || !turnIds.has(turnId)) return `entry ${id} is out of place.`;
    const named = [...hashes, ...filesOf(message?.blocks ?? []).map(({ hash }) => hash)];
    if (!named.every((hash) => Object.hasOwn(files, hash))) return `a file of entry ${id} is missing.`;
    seen.add(id);
  }
  if (![chat.headId, ...branches].every((id) => seen.has(id))) return "the end of a branch is missing.";
  const changed = Object.entries(files).find(([hash, base64]) => sha256(Buffer.from(base64, "base64")) !== hash);
  return changed && `the file ${changed[0]} was changed.`;
}

async function hasRow(db: Database, table: "chats" | "prompts", id: string): Promise<boolean> {
  return (await db.selectFrom(table).select("id").where("id", "=", id).executeTakeFirst()) !== undefined;
}

/** Some of it may be here already, in this chat or in a relative. A retry of its turns gets no more than `widest`. */
async function insertMissing(db: Database, archive: Archive, widest: Permissions): Promise<void> {
  const rows = noRows();
  const depths = new Map<string | null, number>();
  const contentOf = (hash: string): Uint8Array => Buffer.from(archive.files[hash] ?? "", "base64");
  for (const { files = [], ...entry } of archive.entries) {
    const depth = (depths.get(entry.parentId) ?? 0) + 1;
    depths.set(entry.id, depth);
    if (!(await findPlace(db, entry.id))) rows.entries.push({ ...entry, depth, files: files.map(contentOf) });
  }
  const grown = new Set(rows.entries.map(({ turnId }) => turnId));
  const positions = new Map<string, number>();
  for (const turn of archive.turns) {
    const stored = await db.selectFrom("turns").select("position").where("id", "=", turn.id).executeTakeFirst();
    if (stored && !grown.has(turn.id)) continue;
    const last = positions.get(turn.chatId) ?? (await countTurns(db, turn.chatId)).lastPosition;
    const position = stored?.position ?? Math.max(turn.position, last + 1);
    positions.set(turn.chatId, Math.max(last, position));
    rows.turns.push({
      ...rowOfTurn(turn),
      position,
      permissions: turn.permissions && narrower(turn.permissions, widest),
    });
    for (const [position, prompt] of turn.prompts.entries()) {
      if (!(await hasRow(db, "prompts", prompt.id)))
        rows.prompts.push({ ...prompt, chatId: turn.chatId, turnId: turn.id, position });
    }
  }
  for (const hash of Object.keys(archive.files)) await saveFile(db, contentOf(hash));
  await insertHistory(db, rows);
}
