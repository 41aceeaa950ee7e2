import { randomUUID } from "node:crypto";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { hasEnded, type Turn } from "../../chat/turn.ts";
import { readFinishedTurns } from "../../store/automation/activity.ts";
import { type CuratorRow, readCuratorRow, updateCurator } from "../../store/automation/curators.ts";
import { announceChat, readChatRow, readChatRows, updateChat } from "../../store/chats.ts";
import { readProject } from "../../store/projects.ts";
import { findReceipt } from "../../store/prompts.ts";
import { type Database, now, parseOrNull } from "../../store/schema/tables.ts";
import { readTurn } from "../../store/turns.ts";
import { workingFolderOf } from "../../workspace/folders.ts";
import type { AutomationDeps } from "../deps.ts";
import { withChanges } from "./changelog.ts";
import { cheapestModel, clearCuratorChat, takeCuratorChat } from "./curator-chat.ts";
import { openNotes } from "./notes-file.ts";
import { likelierLastText, withOverview } from "./overview.ts";
import { type ChatActivity, questionAbout, readAnswer } from "./question.ts";

/** One run of a curator. It is stored, so that an answer that was paid for is used also after a restart. */
interface Job {
  key: string;
  readUntil: string;
  /** The chats stand in the order of the question. */
  chatIds: string[];
  hasMore: boolean;
  /** It is set before the files are written, so after a crash they may have been. */
  isWriting?: boolean;
}

/** Sends the question. Returns false if nothing has happened since the last one. */
export async function beginJob(deps: AutomationDeps, projectId: string): Promise<boolean> {
  const { store, catalog } = deps;
  const curator = await readCuratorRow(store.db, projectId);
  const project = await readProject(store.db, projectId);
  const finished = await readFinishedTurns(store.db, projectId, curator.readUntil, limits.curatedTurns);
  const last = finished.at(-1);
  if (!last) return false;

  const { model } = catalog.resolve(curator.model ?? cheapestModel(catalog, project));
  const folder = workingFolderOf(project);
  // An answer that could not be written down is not paid for.
  openNotes(folder, "CHANGELOG.md");
  const chats = await readByChat(store.db, finished);
  const text = questionAbout(project.name, overviewToShow(folder, lastTextOf(curator)), [...chats.values()]);
  const hasMore = finished.length === limits.curatedTurns;
  const job: Job = { key: randomUUID(), readUntil: last.place, chatIds: [...chats.keys()], hasMore };
  const chatId = await store.write(
    async (transaction) => {
      const chatId = await takeCuratorChat(transaction, curator, model.id);
      await updateCurator(transaction.db, projectId, { chatId, job: JSON.stringify(job), nextRunAt: null });
      return chatId;
    },
    { installation: true },
  );
  const startedBy = { kind: "curator", id: null, label: "Curator" } as const;
  await deps.engine.send(chatId, { text, model: model.id }, job.key, { startedBy, permissions: "ask" });
  return true;
}

function lastTextOf({ overview }: CuratorRow): string {
  return parseOrNull<string>(overview) ?? "";
}

/** A person's words are shown outside the markers, where they will be, so that the model does not take them over. */
function overviewToShow(folder: string, lastText: string): string {
  const { text } = openNotes(folder, "OVERVIEW.md");
  const pieces = lastText && text ? withOverview(text, lastText, lastText) : [text];
  return pieces.map((piece) => (typeof piece === "string" ? piece : text.slice(piece.from, piece.to))).join("");
}

async function readByChat(db: Database, turns: { id: string }[]): Promise<Map<string, ChatActivity>> {
  const chats = new Map<string, ChatActivity>();
  for (const { id } of turns) {
    const turn = await readTurn(db, id);
    const news = chats.get(turn.chatId) ?? { title: (await readChatRow(db, turn.chatId)).title, turns: [] };
    news.turns.push(turn);
    chats.set(turn.chatId, news);
  }
  return chats;
}

/** Ends the project's job, if it has one whose turn is over. Returns false while the turn goes on. */
export async function settleJob(deps: AutomationDeps, projectId: string): Promise<boolean> {
  const { store, control } = deps;
  const curator = await readCuratorRow(store.db, projectId);
  const { chatId } = curator;
  const job = parseOrNull<Job>(curator.job);
  if (!job) return true;
  const receipt = chatId === null ? undefined : await findReceipt(store.db, chatId, job.key);
  const turn = receipt && (await readTurn(store.db, receipt.turnId));
  if (turn && !hasEnded(turn)) {
    control.wake(turn.chatId);
    return false;
  }
  const isCutShort = !turn || turn.status === "interrupted";
  if (!isCutShort) await applyAnswer(deps, curator, job, turn).catch((error) => noteFailure(deps, projectId, error));
  if (chatId !== null) await clearCuratorChat(deps, chatId);
  await store.write(
    async ({ db }) => {
      const { enabled, readUntil } = await readCuratorRow(db, projectId);
      const goesOn = enabled && (isCutShort || (job.hasMore && readUntil === job.readUntil));
      await updateCurator(db, projectId, goesOn ? { job: null, nextRunAt: now() } : { job: null });
    },
    { area: "curators" },
  );
  return true;
}

async function applyAnswer({ store }: AutomationDeps, curator: CuratorRow, job: Job, turn: Turn): Promise<void> {
  const { projectId } = curator;
  if (curator.readUntil === job.readUntil) return;
  if (turn.error) throw new Problem("unavailable", turn.error.detail, turn.error.remedy);
  if (turn.status !== "done") throw new Problem("conflict", "The curator was stopped.", "Run it again.");
  const { changes, titles, ...answer } = readAnswer(turn.reply ?? "");
  const folder = workingFolderOf(await readProject(store.db, projectId));
  await store.write(({ db }) => updateCurator(db, projectId, { job: JSON.stringify({ ...job, isWriting: true }) }), {
    area: "curators",
  });
  const [overviewFile, changelog] = [openNotes(folder, "OVERVIEW.md"), openNotes(folder, "CHANGELOG.md")];
  changelog.save(withChanges(changelog.text, new Date().toLocaleDateString("sv"), changelog.fit(changes)));
  const [lastText, overview] = [lastTextOf(curator), overviewFile.fit(answer.overview)];
  const before = job.isWriting ? likelierLastText(overviewFile.text, lastText, overview) : lastText;
  overviewFile.save(withOverview(overviewFile.text, before, overview));

  await store.write(
    async (transaction) => {
      const { db } = transaction;
      for (const [index, id] of job.chatIds.entries()) {
        const [title, [chat]] = [titles.get(index + 1), await readChatRows(db, { id })];
        if (!title || !chat || chat.titledByUser) continue;
        await updateChat(db, id, { title });
        await announceChat(transaction, id);
      }
      const memory = { readUntil: job.readUntil, overview: JSON.stringify(overview) };
      await updateCurator(db, projectId, { ...memory, lastRunAt: now(), error: null });
    },
    { installation: true },
  );
}

/** The turns stay unread, and are read after the project's next turn. Trying sooner could cost without end. */
export async function noteFailure({ store }: AutomationDeps, projectId: string, error: unknown): Promise<void> {
  if (!(error instanceof Problem)) throw error;
  await store.write(
    ({ db }) => updateCurator(db, projectId, { error: JSON.stringify(error.message), lastRunAt: now() }),
    { area: "curators" },
  );
}
