import { type ReactNode, useEffect } from "react";
import { SerialQueue } from "../../src/base/serial-queue.ts";
import { limits } from "../../src/chat/limits.ts";
import type { Turn } from "../../src/chat/turn.ts";
import { api, unwrap } from "../api/client.ts";
import { addToDraft } from "../composer/draft.ts";
import { useFeed, useFeedState } from "../feed/context.tsx";
import { showToast } from "../ui/toasts.tsx";
import { hasUnsaved, type Unsaved, unsavedUnder, useUnsaved } from "../ui/unsaved.ts";
import { PromptEditor } from "./prompt-editor.tsx";

/** Requests run in order, because a late renewal would hold the message again after its edit ended. */
const requests = new SerialQueue();

function nameOf(chatId: string, turnId: string): string {
  return `queued:${chatId}:${turnId}`;
}

/** An edit stays unsaved if the user closed it, as with Escape. */
export function unsavedEditsOf(chatId: string): string[] {
  const start = nameOf(chatId, "");
  return unsavedUnder(start).map(([name]) => name.slice(start.length));
}

/** The ids are those of queued turns whose editor is open in this browser. */
export function useOpenEdits(): Unsaved<string[]> {
  return useUnsaved<string[]>(`queue:${useFeed().chatId}`, []);
}

export function isEditable(turn: Turn | undefined): boolean {
  return turn?.status === "queued" && turn.startedAt === null;
}

/** The server holds the message while this editor is mounted. */
export function QueuedEditor({ id, text, onClose }: { id: string; text: string; onClose: () => void }): ReactNode {
  const { chatId } = useFeed();
  const turn = api.turns[":id"];
  const param = { id };
  useEffect(() => {
    // If the message starts anyway, the new text goes to the composer.
    const hold = (): Promise<unknown> =>
      requests.run(() => unwrap(api.turns[":id"].editing.$put({ param: { id } })), id).catch(() => {});
    void hold();
    const renewal = setInterval(hold, limits.editRenewalMs);
    return () => clearInterval(renewal);
  }, [id]);

  function save(edited: string): Promise<Turn> {
    return requests.run(() => unwrap(turn.$patch({ param, json: { text: edited } })), id);
  }

  function close(): void {
    onClose();
    // A saved message may have started already. One that stays held has a Send button.
    requests.run(() => unwrap(turn.editing.$delete({ param })), id).catch(() => {});
  }

  return <PromptEditor name={nameOf(chatId, id)} text={text} saveLabel="Save" save={save} onClose={close} />;
}

/** An edit moves to the composer once its message leaves the queue, even if the page was closed then. */
export function EditRescue({ id, onClose }: { id: string; onClose: () => void }): ReactNode {
  const { chatId } = useFeed();
  const [text, , forget] = useUnsaved(nameOf(chatId, id), "");
  const turn = useFeedState(({ turns }) => turns[id]);
  const hasLeft = useFeedState(({ isLoaded }) => isLoaded) && !isEditable(turn);
  useEffect(() => {
    if (!hasLeft) return;
    // Another tab may just have done this.
    if (hasUnsaved(nameOf(chatId, id)) && text.trim() && text !== turn?.prompts[0]?.text) {
      addToDraft(chatId, { text, files: turn?.startedAt ? [] : (turn?.prompts[0]?.files ?? []) });
      showToast({ text: "That message has left the queue. Your edit is in the message box." });
    }
    forget();
    onClose();
  });
  return null;
}
