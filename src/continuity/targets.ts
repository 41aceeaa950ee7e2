import type { FileBlock } from "../chat/message.ts";
import type { Target } from "./repair.ts";

export function isImage(file: FileBlock): boolean {
  return /^image\/(jpeg|png|gif|webp)$/.test(file.mediaType);
}

export const anthropicTarget: Target = {
  toolId: /^[\w-]+$/,
  newToolIdChars: 24,
  takesFile: (file) => isImage(file) || file.mediaType === "application/pdf" || file.mediaType === "text/plain",
};
