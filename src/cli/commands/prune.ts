import type { Command } from "commander";
import type { NewPruning } from "../../chat/pruning.ts";
import { unwrap } from "../../server/client.ts";
import { formatBytes, plural } from "../../wording/amounts.ts";
import { type Connection, connected } from "../connection.ts";
import { integerFrom } from "../options.ts";

export function addPruneCommand(program: Command): void {
  program
    .command("prune")
    .description("free the disk of cached transcripts; each is written again when its chat goes on")
    .option("--idle-days <number>", "only of chats that have been idle for this long", integerFrom(0, 100_000))
    .action(connected(prune));
}

async function prune({ api, report }: Connection, { idleDays }: NewPruning): Promise<void> {
  const pruned = await unwrap(api.prunings.$post({ json: { idleDays } }));
  const { transcripts, bytes } = pruned;
  const removed = `Removed ${plural(transcripts, "transcript")}, ${formatBytes(bytes)}.`;
  report(pruned, transcripts > 0 ? removed : "There was nothing to prune.");
}
