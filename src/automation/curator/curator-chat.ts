import { sessionOf } from "../../chat/binding.ts";
import { splitModelId } from "../../chat/model.ts";
import type { Project } from "../../chat/project.ts";
import type { Catalog } from "../../providers/catalog.ts";
import { type CuratorRow, eraseWords, isTakenOver } from "../../store/automation/curators.ts";
import { readBindings } from "../../store/bindings.ts";
import { announceChat, defaultChatRow, insertChat, readChatRows, updateChat } from "../../store/chats.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { AutomationDeps } from "../deps.ts";

/** The curator works in a chat of its own, which lies empty in the archive between its runs. */

export function cheapestModel(catalog: Catalog, project: Project): string {
  const usual = project.model ?? catalog.defaultModel();
  // The project's words go to no provider that its chats do not use.
  const { provider } = splitModelId(usual);
  // The cheapest of a provider's whole list may be unfit for the work, or free in return for the prompts.
  const priced = catalog
    .usableModels()
    .filter((model) => model.provider === provider && model.prices && !model.retirement && catalog.isNamed(model.id));
  return priced.sort((a, b) => (a.prices?.input ?? 0) - (b.prices?.input ?? 0))[0]?.id ?? usual;
}

export async function takeCuratorChat(
  transaction: Transaction,
  { projectId, chatId }: CuratorRow,
  model: string,
): Promise<string> {
  const { db } = transaction;
  const [known] = chatId === null ? [] : await readChatRows(db, { id: chatId });
  if (known?.projectId === projectId && !known.trashedAt && !(await isTakenOver(db, known.id))) return known.id;
  const chat = { ...defaultChatRow(projectId, model), title: "Curator", titledByUser: 1, thinking: "off" as const };
  await insertChat(db, chat);
  await announceChat(transaction, chat.id);
  return chat.id;
}

/** Its question quoted other chats, whose words must not turn up in a search twice, or outlive those chats. */
export async function clearCuratorChat({ store, control, catalog }: AutomationDeps, chatId: string): Promise<void> {
  if (await isTakenOver(store.db, chatId)) return;
  await control.exclusive(chatId, "session_shutdown", async () => {
    for (const [runtime, binding] of await readBindings(store.db, chatId)) {
      const session = sessionOf(binding);
      if (session) await catalog.providers.get(runtime)?.runtime.forget(session);
    }
    await store.write(
      async (transaction) => {
        if (await isTakenOver(transaction.db, chatId)) return;
        await eraseWords(transaction.db, chatId);
        await updateChat(transaction.db, chatId, { archived: 1, unread: 0 });
        await transaction.emit(chatId, { type: "rewound" });
        await announceChat(transaction, chatId);
      },
      { installation: true },
    );
  });
}

/** The project's rules may allow any tool, so the agent is ended before one can run. */
export async function stopAtTool({ control }: AutomationDeps, chatId: string): Promise<void> {
  const turn = control.currentTurn(chatId);
  if (turn?.origin !== "curator") return;
  control.stop(turn, {
    detail: "The curator's model tried to use a tool.",
    remedy: "Give the curator a stronger model.",
  });
  await control.closeAgent(chatId, "tainted_abort");
}
