import { sessionOf } from "../chat/binding.ts";
import { type Message, textMessage } from "../chat/message.ts";
import { readBindings } from "../store/bindings.ts";
import type { ChatRow } from "../store/chats.ts";
import { readEntry } from "../store/entries.ts";
import type { Database } from "../store/schema/tables.ts";
import { readSetup } from "../store/worktrees.ts";
import { fenced } from "../text/fenced.ts";
import { describeSetupState, detailsOfSetup } from "../wording/worktrees.ts";

/** Puts a setup that has ended since the chat's last entry into the log. An agent that is new there is warned of a failure. */
export async function setupMessages(db: Database, { id, worktree, headId }: ChatRow): Promise<Message[]> {
  const setup = worktree ? await readSetup(db, worktree) : null;
  if (!setup?.endedAt || (headId && (await readEntry(db, headId)).createdAt >= setup.endedAt)) return [];
  const { status, cause } = setup;
  const details = detailsOfSetup(setup);
  if (!details) return [];
  // A notice is Markdown, and no output may close the block that holds it.
  const notice = textMessage("notice", `${describeSetupState(setup)}\n\n${fenced(details, "console")}`);
  // An agent that is already running would never be sent the warning, though the log would say so.
  const hasBegun = [...(await readBindings(db, id)).values()].some(
    (binding) => sessionOf(binding)?.folder === worktree,
  );
  if (status === "done" || hasBegun) return [notice];
  const warning = `This worktree may lack packages or files. Its setup command did not finish. ${cause ?? "The user stopped it."}`;
  return [notice, textMessage("context", warning)];
}
