import { create } from "zustand";
import type { FileBlock } from "../../src/chat/message.ts";
import type { CancelledPrompt } from "../../src/chat/turn.ts";
import { keysUnder, load, save } from "../app/storage.ts";
import { showToast } from "../ui/toasts.tsx";
import { focusComposer } from "./focus.ts";

export interface MessageDraft {
  text: string;
  /** The files are already uploaded, so that they survive a reload too. */
  files: FileBlock[];
}

export const emptyDraft: MessageDraft = { text: "", files: [] };

const PREFIX = "draft:";
/** The storage holds the drafts. This only tells React which of them changed. */
const useRevisions = create<Record<string, number>>(() => ({}));

// Another tab may be typing into the same chat, or may just have sent its draft.
addEventListener("storage", ({ key }) => key?.startsWith(PREFIX) && noteChange(key.slice(PREFIX.length)));

export function useDraft(chatId: string): MessageDraft {
  useRevisions((revisions) => revisions[chatId]);
  return draftOf(chatId);
}

export function draftOf(chatId: string): MessageDraft {
  return load<MessageDraft>(PREFIX + chatId) ?? emptyDraft;
}

export function chatsWithDrafts(): string[] {
  return keysUnder(PREFIX).map((key) => key.slice(PREFIX.length));
}

/** The returned function stops listening. */
export function onDraftChange(listener: () => void): () => void {
  return useRevisions.subscribe(listener);
}

export function changeDraft(chatId: string, changes: Partial<MessageDraft>): void {
  const draft = { ...draftOf(chatId), ...changes };
  save(PREFIX + chatId, draft.text === "" && draft.files.length === 0 ? undefined : draft);
  noteChange(chatId);
}

/** Text that the user has already typed is kept. */
export function addToDraft(chatId: string, added: MessageDraft, at: "start" | "end" = "end"): void {
  const { text, files } = draftOf(chatId);
  changeDraft(chatId, {
    text: (at === "end" ? [text, added.text] : [added.text, text]).filter(Boolean).join("\n\n"),
    files: [...files.filter(({ hash }) => !added.files.some((file) => file.hash === hash)), ...added.files],
  });
  focusComposer();
}

/** Cancelled messages return to the draft, so that the user's text is not lost. */
export function returnToDraft(shownId: string, { cancelled = [] }: { cancelled?: CancelledPrompt[] }): void {
  const own = cancelled.filter(({ startedBy }) => startedBy === null);
  for (const prompt of own) addToDraft(prompt.chatId, prompt);
  const place = own.every((prompt) => prompt.chatId === shownId) ? "the message box" : "the message box of its chat";
  if (own.length > 0) showToast({ text: `What you had queued is back in ${place}.` });
}

function noteChange(chatId: string): void {
  useRevisions.setState((revisions) => ({ [chatId]: (revisions[chatId] ?? 0) + 1 }));
}
