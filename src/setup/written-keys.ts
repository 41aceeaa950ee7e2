import type { Automation } from "../automation/automation.ts";
import { Problem } from "../chat/problem.ts";
import type { Turn } from "../chat/turn.ts";
import type { Projects } from "../projects/projects.ts";
import type { Keys } from "../text/keys.ts";
import { mentionsPlaceholder, restoreKeys } from "../text/placeholders.ts";

type Editable = Pick<Projects, "projects" | "chats" | "turns"> & Pick<Automation, "triggers">;

/** A reader is shown placeholders and saves them back. Gives the same methods, which then keep the keys behind them. */
export function keepingKeys<Api extends Editable>(api: Api, keys: Keys): Api {
  const { projects, chats, turns, triggers } = api;

  async function restored<Changes extends object>(changes: Changes, read: () => Promise<object>): Promise<Changes> {
    if (!mentionsPlaceholder(changes)) return changes;
    const stored = new Map(Object.entries(await read()));
    const fields = Object.entries(changes).map(([name, value]) => [name, restoredField(stored.get(name), value)]);
    return Object.fromEntries(fields);
  }

  function restoredField(stored: unknown, edited: unknown): unknown {
    if (Array.isArray(stored) && Array.isArray(edited))
      return edited.map((item) => stored.find((each) => keys.redactAll(each) === item) ?? item);
    if (typeof stored !== "string" || typeof edited !== "string") return edited;
    const text = restoreKeys(keys, stored, edited);
    if (text !== null) return text;
    throw new Problem(
      "invalid",
      "This text holds a hidden key, and after the edit it is unclear which [key] stands for it.",
      "Keep the word before each [key] as it was, or type the key itself.",
    );
  }

  const promptOf = ({ prompts }: Turn): { text?: string } => ({ text: prompts[0]?.text });
  const overrides: Editable = {
    projects: {
      ...projects,
      change: async (id, changes) => projects.change(id, await restored(changes, () => projects.get(id))),
    },
    triggers: {
      ...triggers,
      change: async (id, changes) => triggers.change(id, await restored(changes, () => triggers.get(id))),
    },
    turns: {
      ...turns,
      edit: async (id, edit) => turns.edit(id, await restored(edit, () => turns.get(id).then(promptOf))),
    },
    chats: {
      ...chats,
      async retry(id, resend, ...rest) {
        const read = (): Promise<object> =>
          turns.get(resend.turn).then((turn) => (turn.chatId === id ? promptOf(turn) : {}));
        return chats.retry(id, await restored(resend, read), ...rest);
      },
    },
  };
  return { ...api, ...overrides };
}
