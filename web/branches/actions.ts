import { navigate } from "wouter/use-browser-location";
import type { BranchPoint } from "../../src/chat/chat.ts";
import type { Resend } from "../../src/chat/turn.ts";
import { api, unwrap } from "../api/client.ts";
import { noteChat } from "../api/live-lists.ts";
import { goOrOffer, rewindOrOffer } from "../changes/rewind.ts";
import { addToDraft, type MessageDraft, returnToDraft } from "../composer/draft.ts";
import { showToast } from "../ui/toasts.tsx";

/** `prompt` is the message that the fork stops short of. It is put in the new chat's composer. */
export async function fork(id: string, point: BranchPoint, prompt?: MessageDraft): Promise<void> {
  const chat = await unwrap(api.chats[":id"].fork.$post({ param: { id }, json: point }));
  noteChat(chat);
  if (prompt) addToDraft(chat.id, prompt);
  navigate(`/chats/${chat.id}`);
}

/** `prompt` is the message that is taken back. It is put in the composer. */
export function rewind(id: string, point: BranchPoint, prompt?: MessageDraft): Promise<void> {
  return rewindOrOffer(id, point, (withFiles) => {
    if (prompt) addToDraft(id, prompt, "start");
    const files = withFiles ? "the files are restored" : "files are as the agent left them";
    showToast({ text: `Rewound. What came after is kept as a branch, and ${files}.` });
  });
}

/** The result is false if the user was only asked whether to restore the files. */
export function resend(id: string, json: Resend): Promise<boolean> {
  async function send(): Promise<void> {
    returnToDraft(id, await unwrap(api.chats[":id"].retry.$post({ param: { id }, header: {}, json })));
  }
  // The restore has closed the editor, so an edit that is then refused waits in the composer.
  function keepEdit(error: unknown): never {
    if (json.text) addToDraft(id, { text: json.text, files: [] });
    throw error;
  }
  const onRestored = (): Promise<void> => send().catch(keepEdit);
  return goOrOffer({ chatId: id, to: { beforeTurn: json.turn }, keepFiles: send, onRestored });
}
