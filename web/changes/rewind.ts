import type { RestorePreview } from "../../src/chat/changes.ts";
import type { BranchPoint } from "../../src/chat/chat.ts";
import { api, unwrap } from "../api/client.ts";
import { type RestoreOffer, showOverlay } from "../app/overlay.ts";
import { returnToDraft } from "../composer/draft.ts";

/** The user is asked first only if a file would change, and the result is then false. */
export async function goOrOffer(way: Omit<RestoreOffer, "preview">): Promise<boolean> {
  // A folder that is gone must not stand in the way of a rewind, which reports any fault of its own.
  const preview = await previewRestore(way.chatId, way.to).catch(() => null);
  if (preview?.files.length) showOverlay({ kind: "restore", offer: { ...way, preview } });
  else await way.keepFiles();
  return !preview?.files.length;
}

export async function rewindOrOffer(
  chatId: string,
  to: BranchPoint,
  onRewound: (withFiles: boolean) => void = () => {},
): Promise<void> {
  const keepFiles = (): Promise<void> => rewindOnly(chatId, to).then(() => onRewound(false));
  await goOrOffer({ chatId, to, keepFiles, onRestored: () => onRewound(true) });
}

export function previewRestore(id: string, to: BranchPoint): Promise<RestorePreview> {
  return unwrap(api.chats[":id"].rewind.preview.$post({ param: { id }, json: to }));
}

export async function rewindOnly(id: string, to: BranchPoint): Promise<void> {
  returnToDraft(id, await unwrap(api.chats[":id"].rewind.$post({ param: { id }, json: to })));
}
