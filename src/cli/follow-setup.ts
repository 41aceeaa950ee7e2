import { setTimeout as sleep } from "node:timers/promises";
import { limits } from "../chat/limits.ts";
import type { WorktreeSetup } from "../chat/worktree.ts";
import { type Client, unwrap } from "../server/client.ts";
import { describeSetupState, detailsOfSetup } from "../wording/worktrees.ts";
import { exitCodes } from "./exit-codes.ts";
import { ownCommand } from "./hints.ts";
import { shortId, warn } from "./output.ts";

/** Prints a setup's output as it comes, until it has ended, and sets the exit code by how. Ctrl-C stops it. */
export async function followSetup(api: Client, id: string): Promise<WorktreeSetup> {
  const [route, param] = [api.chats[":id"].worktree.setup, { id }];
  const stop = (): void => void route.stop.$post({ param }).catch(() => {});
  process.once("SIGINT", stop);
  let printed = "";
  try {
    for (;;) {
      const setup = await unwrap(route.$get({ param }));
      // One that has lost its server waits for a turn, or for the user.
      const isOver = setup.endedAt !== null || (setup.status === "pending" && setup.cause !== null);
      const all = setup.status === "pending" ? "" : detailsOfSetup(setup);
      // The last line may yet be rewritten, as by a progress bar.
      const settled = isOver ? all : all.slice(0, all.lastIndexOf("\n") + 1);
      const news = afterEndOf(printed, settled).replace(/\n$/, "");
      if (news) warn(news);
      printed = settled;
      if (isOver) return conclude(setup, id);
      await sleep(limits.setupPollMs);
    }
  } finally {
    process.off("SIGINT", stop);
  }
}

/** Only the end of a long output is kept, so what was printed may no longer be at its start. */
function afterEndOf(printed: string, text: string): string {
  if (text.startsWith(printed)) return text.slice(printed.length);
  const end = printed.slice(-limits.failureDetailChars);
  return text.includes(end) ? text.slice(text.lastIndexOf(end) + end.length) : text;
}

function conclude(setup: WorktreeSetup, id: string): WorktreeSetup {
  const { status } = setup;
  const offer = status === "done" ? "" : ` Run it with: ${ownCommand(`chats setup ${shortId(id)} --run`)}`;
  warn(`${describeSetupState(setup)}${offer}`);
  if (status === "failed" || status === "stopped") process.exitCode = exitCodes[status];
  return setup;
}
