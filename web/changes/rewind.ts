import type { RestorePreview } from "../../src/chat/changes.ts";
import type { BranchPoint } from "../../src/chat/chat.ts";
import { api, unwrap } from "../api/client.ts";
import { showOverlay } from "../app/overlay.ts";

export interface RestoreOffer {
  chatId: string;
  to: BranchPoint;
  preview: RestorePreview;
  onRewound(withFiles: boolean): void;
}

/** Rewinds at once where no file would change, and otherwise asks first. */
export async function rewindOrOffer(
  chatId: string,
  to: BranchPoint,
  onRewound: RestoreOffer["onRewound"] = () => {},
): Promise<void> {
  // A folder that is gone must not stand in the way of a rewind, which reports any fault of its own.
  const preview = await previewRestore(chatId, to).catch(() => null);
  if (preview?.files.length) return showOverlay({ kind: "restore", offer: { chatId, to, preview, onRewound } });
  await rewindOnly(chatId, to);
  onRewound(false);
}

export function previewRestore(id: string, to: BranchPoint): Promise<RestorePreview> {
  return unwrap(api.chats[":id"].rewind.preview.$post({ param: { id }, json: to }));
}

export async function rewindOnly(id: string, to: BranchPoint): Promise<void> {
  await unwrap(api.chats[":id"].rewind.$post({ param: { id }, json: to }));
}
