import type { Turn } from "../chat/turn.ts";

/** This stands apart from the schemas of turns, since the web app's first load must not hold zod. */

/** The receipt of a command such as `/model`, which is done without ever starting. Its reply says what changed. */
export function isChatCommand(turn: Pick<Turn, "status" | "startedAt">): boolean {
  return turn.status === "done" && turn.startedAt === null;
}
