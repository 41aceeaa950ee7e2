import type { Retirement } from "../chat/retirement.ts";
import type { Throughline } from "../throughline.ts";

/** Tells the reader of a chat, a project or a trigger that its model is retired, if it is. */
export function withRetirement<Item extends { model: string | null }>(
  app: Pick<Throughline, "models">,
  item: Item,
): Item & { retirement?: Retirement } {
  return item.model ? { ...item, retirement: app.models(item.model)[0]?.retirement } : item;
}
