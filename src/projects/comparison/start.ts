import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { digest } from "../../base/digest.ts";
import { shorten } from "../../base/text.ts";
import { titleFrom } from "../../chat/chat.ts";
import { type ComparedTurn, NewComparison } from "../../chat/comparison.ts";
import { limits } from "../../chat/limits.ts";
import { splitModelId } from "../../chat/model.ts";
import { Problem, parse } from "../../chat/problem.ts";
import { TurnTerms } from "../../chat/starter.ts";
import type { Prompt } from "../../chat/turn.ts";
import type { NewWorktree } from "../../chat/worktree.ts";
import { checkReplacement, quoted } from "../../prompts/check.ts";
import { checkSignIns } from "../../providers/sign-ins.ts";
import { announceChat, readLivingChat, updateChat } from "../../store/chats.ts";
import { type ComparedRow, insertCompared, readComparedOf, updateCompared } from "../../store/comparisons.ts";
import { insertFork } from "../../store/forks.ts";
import { now } from "../../store/schema/tables.ts";
import { listTurns } from "../../store/turns.ts";
import { describeAttachments } from "../../workspace/attachments.ts";
import { readChatContext, sandboxOf } from "../../workspace/chat-context.ts";
import { requireFolder, workingFolderOf } from "../../workspace/folders.ts";
import { type ProjectDeps, requireIdle } from "../deps.ts";
import { findRepository, headOf } from "../git/repository.ts";
import { stopSetup } from "../worktree/setup.ts";
import { copyFolderOf, makeCopy, removeCopy } from "./copies.ts";

export interface ComparisonDeps extends ProjectDeps {
  addWorktree(chatId: string, worktree: NewWorktree): Promise<unknown>;
  erase(chatId: string): Promise<unknown>;
}

interface Entrant extends Omit<Prompt, "id"> {
  model: string;
}

type Receipt = Pick<ComparedRow, "idempotencyKey" | "requestDigest">;

export function withComparisonLock<T>(deps: ProjectDeps, parentId: string, work: () => Promise<T>): Promise<T> {
  return deps.coordinator.withLock(`compare ${parentId}`, work);
}

/**
 * Forks the chat for each model, gives each fork its own files, and then stores all prompts in one transaction. So a
 * crash leaves either the whole comparison, or forks that were never sent anything and can be discarded.
 */
export async function startComparison(
  deps: ComparisonDeps,
  parentId: string,
  input: NewComparison,
  idempotencyKey?: string,
  givenTerms?: TurnTerms,
): Promise<ComparedTurn[]> {
  const request = parse(NewComparison, input);
  const terms = givenTerms && parse(TurnTerms, givenTerms);
  const requestDigest = digest(quoted(request.text, terms), request.models, request.files ?? []);
  const receipt = { idempotencyKey: idempotencyKey ?? null, requestDigest };
  return withComparisonLock(deps, parentId, async () => {
    deps.control.requireOpen();
    await readLivingChat(deps.store.db, parentId);
    await discardUnfinished(deps, parentId);
    const earlier = await findEarlier(deps, parentId, receipt);
    if (earlier) return earlier;
    const entrants = await checkRequest(deps, parentId, request, terms);
    await requireIdle(deps, parentId);
    try {
      // A prompt to the parent waits meanwhile, so that every fork starts from the same files.
      const forks = await deps.control.betweenTurns(parentId, async () => {
        const made = await makeForks(deps, parentId, entrants, receipt);
        for (const fork of made) await giveOwnFiles(deps, fork.chatId, branchFor(fork));
        return made;
      });
      return await sendPrompts(deps, parentId, forks, terms);
    } catch (error) {
      await discardUnfinished(deps, parentId).catch((err) => deps.log.error({ err }, "could not undo a comparison"));
      throw error;
    }
  });
}

export function itemsOf(rows: ComparedRow[]): ComparedTurn[] {
  return rows.flatMap(({ chatId, turnId, model }) => (turnId ? { chatId, turnId, model } : []));
}

async function findEarlier({ store }: ProjectDeps, parentId: string, receipt: Receipt): Promise<ComparedTurn[] | null> {
  const key = receipt.idempotencyKey;
  if (key === null) return null;
  const rows = (await readComparedOf(store.db, parentId)).filter((row) => row.turnId && row.idempotencyKey === key);
  if (rows.length === 0) return null;
  if (rows.every(({ requestDigest }) => requestDigest === receipt.requestDigest)) return itemsOf(rows);
  throw new Problem(
    "conflict",
    `The idempotency key ${JSON.stringify(key)} was already used in this chat, for another comparison.`,
    "Give each new comparison a key of its own.",
  );
}

/** Refuses whatever a send to one of the models would, before anything is made. */
async function checkRequest(
  deps: ProjectDeps,
  parentId: string,
  request: NewComparison,
  terms?: TurnTerms,
): Promise<Entrant[]> {
  const { store, catalog } = deps;
  await checkSignIns(catalog);
  const models = request.models.map((name) => catalog.resolve(name).model.id);
  const repeated = models.find((model, index) => models.indexOf(model) !== index);
  if (repeated) throw new Problem("invalid", `The model ${repeated} is named twice.`, "Name each model once.");
  const context = await readChatContext(store.db, parentId);
  if (context.folder === copyFolderOf(deps, parentId)) {
    const detail = "This chat works in a copy of the folder, where the new winner's changes would stay.";
    throw new Problem("conflict", detail, "Keep this chat first, and then compare again.");
  }
  requireFolder(context.folder);
  sandboxOf(deps, context);
  const files = await describeAttachments(store.db, request.files ?? []);
  const textOn = (model: string): Promise<string> =>
    checkReplacement(deps, parentId, { text: request.text, model }, terms);
  return Promise.all(models.map(async (model) => ({ model, files, text: await textOn(model) })));
}

type Fork = Entrant & { chatId: string };

/** The forks are archived until their prompts bring them into the list. */
function makeForks({ store }: ProjectDeps, parentId: string, entrants: Entrant[], receipt: Receipt): Promise<Fork[]> {
  return store.write(
    async ({ db }) => {
      const parent = await readLivingChat(db, parentId);
      const { headId } = parent;
      const shared = { ...receipt, comparisonId: randomUUID(), parentId, movedAfter: headId, createdAt: now() };
      const forks: Fork[] = [];
      for (const [position, entrant] of entrants.entries()) {
        const { model, text } = entrant;
        const title = shorten(`${splitModelId(model).name}: ${parent.title ?? titleFrom(text)}`, limits.labelChars);
        const own = { title, model, headId, archived: 1, ...(headId === null && { cause: null }) };
        const chatId = await insertFork(db, parent, own);
        await insertCompared(db, { ...shared, chatId, position, model, turnId: null, keptId: null });
        forks.push({ ...entrant, chatId });
      }
      return forks;
    },
    { chatId: parentId },
  );
}

async function giveOwnFiles(deps: ComparisonDeps, chatId: string, branch: string): Promise<void> {
  const { folder, project } = await readChatContext(deps.store.db, chatId);
  const repositories = await Promise.all(
    [folder, workingFolderOf(project)].map((each) => findRepository(each, deps.env)),
  );
  const [own, main] = repositories;
  if (own && main && (await headOf(own)))
    return void (await deps.addWorktree(chatId, { branch, fromPresentFiles: true }));
  const worktree = copyFolderOf(deps, chatId);
  await makeCopy(deps, folder, worktree);
  await deps.store.write(({ db }) => updateChat(db, chatId, { worktree }), { chatId });
}

async function sendPrompts(
  { store, control }: ProjectDeps,
  parentId: string,
  forks: Fork[],
  terms?: TurnTerms,
): Promise<ComparedTurn[]> {
  const items = await store.write(
    async (transaction) => {
      const sent: ComparedTurn[] = [];
      for (const { chatId, model, text, files } of forks) {
        const delivery = { model, terms, receipt: { idempotencyKey: null, requestDigest: digest(text) } };
        const turn = await control.enqueue(transaction, chatId, { id: randomUUID(), text, files }, delivery);
        await updateCompared(transaction.db, chatId, { turnId: turn.id });
        await announceChat(transaction, chatId);
        sent.push({ chatId, turnId: turn.id, model });
      }
      await announceChat(transaction, parentId);
      return sent;
    },
    { installation: true, durable: true },
  );
  for (const { chatId } of items) control.wake(chatId);
  return items;
}

/** Erases the forks that never got their prompt. Their files are only copies. The caller holds the lock. */
export async function discardUnfinished(deps: ComparisonDeps, parentId: string): Promise<void> {
  const { db } = deps.store;
  for (const { chatId, turnId, model } of await readComparedOf(db, parentId)) {
    // The user may have found one in the archive, and worked in it.
    if (turnId || (await listTurns(db, chatId, { limit: 1 })).items.length > 0) continue;
    await discardWorktree(deps, chatId, branchFor({ chatId, model }));
    await removeCopy(copyFolderOf(deps, chatId));
    await deps.engine.chats.trash(chatId);
    await deps.erase(chatId);
  }
}

/** Git is asked for it, since a crash may have come before the worktree was recorded. */
async function discardWorktree(deps: ProjectDeps, chatId: string, branch: string): Promise<void> {
  const { project } = await readChatContext(deps.store.db, chatId);
  const main = await findRepository(workingFolderOf(project), deps.env).catch(() => null);
  if (!main) return;
  const { inert, prefix } = main;
  const root = await inert.line(["for-each-ref", "--format=%(worktreepath)", `refs/heads/${branch}`]);
  if (root) {
    await stopSetup(deps, join(root, prefix));
    await inert.lineOrNull(["worktree", "remove", "--force", "--force", "--", root]);
  }
  await inert.lineOrNull(["branch", "--delete", "--force", "--", branch]);
}

function branchFor({ chatId, model }: Pick<Fork, "chatId" | "model">): string {
  return `throughline/${chatId.slice(0, 8)}-${splitModelId(model).name.replace(/[^\w-]+/g, "-")}`;
}
