import { splitModelId } from "../chat/model.ts";
import { updateBinding } from "../store/bindings.ts";
import { readChatRow } from "../store/chats.ts";
import { readBranch } from "../store/entries.ts";
import type { Venue } from "./attempt.ts";
import { addToLog } from "./log.ts";
import type { Run } from "./run.ts";
import { writeSummary } from "./summary.ts";

/** Adds a summary to the log, on the turn's own model and meter. False when nothing is left to summarise. */
export async function summarise(
  run: Run,
  venue: Venue,
  extent: "oldest" | "all",
  signal: AbortSignal,
): Promise<boolean> {
  const { model, runtime, account } = venue;
  const { db } = run.services.store;
  // One transcript serves every model of a runtime that has a process, and so does a summary in it.
  const sharesSummaries = (other: string): boolean =>
    runtime.capabilities.process ? splitModelId(other).provider === runtime.id : other === model.id;
  const message = await writeSummary({
    branch: await readBranch(db, (await readChatRow(db, run.turn.chatId)).headId),
    turnId: run.turn.id,
    extent,
    model,
    isTarget: sharesSummaries,
    async ask(text) {
      const answer = await runtime.ask({ model, account, text, signal });
      run.progress.addUsage({ model: model.id, tokens: answer.tokens, main: false });
      return answer.text;
    },
  });
  if (!message) return false;
  await run.write(async (transaction) => {
    await addToLog(transaction, run.turn, [{ message }]);
    if (!run.slot.agent)
      await updateBinding(transaction.db, run.turn.chatId, runtime.id, { branchCause: "tainted_compaction" });
  });
  run.progress.summarised ??= run.progress.firstRequest ? "after" : "before";
  // A discard would erase the summary, which clients have seen and which was paid for.
  run.progress.isCommitted ||= run.slot.agent !== null;
  return true;
}
