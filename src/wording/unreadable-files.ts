import type { FileBlock } from "../chat/message.ts";
import type { Model } from "../chat/model.ts";

/** Names the files of which a model gets only the name. Returns null if it reads them all. */
export function describeUnreadable(model: Model, files: readonly FileBlock[], modelName = model.id): string | null {
  const unreadable = files.filter(({ mediaType }) => model.unreadableTypes?.includes(mediaType));
  if (unreadable.length === 0) return null;
  const names = unreadable.map(({ name, mediaType }) => name ?? mediaType).join(", ");
  return `${modelName} cannot read ${names}, and gets only the ${unreadable.length === 1 ? "name" : "names"}.`;
}
