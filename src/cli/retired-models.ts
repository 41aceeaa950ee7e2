import { type Client, unwrap } from "../server/client.ts";
import { shellWord } from "../wording/command-hints.ts";
import { retirementIn } from "../wording/models.ts";
import { ownCommand } from "./hints.ts";
import { shortId, warn } from "./output.ts";

/** Warns of each chat, project or trigger that is on a retired model, with the command that moves it on. */
export async function warnOfRetired(
  api: Client,
  command: "chats" | "projects" | "triggers",
  items: { id: string; name?: string; model: string | null }[],
): Promise<void> {
  if (!items.some(({ model }) => model)) return;
  const models = await unwrap(api.models.$get({ query: {} })).catch(() => null);
  for (const { id, name, model } of items) {
    const retirement = retirementIn(models?.items ?? [], model);
    if (!retirement) continue;
    const { detail, successor } = retirement;
    const remedy = successor ? switchHint(command, id, successor) : `Choose another from \`${ownCommand("models")}\`.`;
    warn(`${name ? `${name}: ` : ""}${detail} ${remedy}`);
  }
}

export function switchHint(command: string, id: string, successor: string): string {
  return `Switch with: ${ownCommand(`${command} set ${shortId(id)} --model ${shellWord(successor)}`)}`;
}
