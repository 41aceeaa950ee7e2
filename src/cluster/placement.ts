import { existsSync } from "node:fs";
import { Problem } from "../chat/problem.ts";
import type { TurnError } from "../chat/turn.ts";
import { readChatRow } from "../store/chats.ts";
import { insertDecline, isServing, readMembers, readUndecided } from "../store/cluster/nodes.ts";
import { changeTurn } from "../store/log.ts";
import { readProject } from "../store/projects.ts";
import type { Store } from "../store/store.ts";
import { isInTerminal } from "../store/terminals.ts";
import { readTurnRow, type TurnRow } from "../store/turns.ts";
import type { ChatContext } from "../workspace/chat-context.ts";
import type { Membership } from "./membership.ts";

type Candidate = Pick<TurnRow, "id" | "chatId" | "error">;

/** Decides whether a turn whose chat has no live agent is for this server. */
export class Placement {
  constructor(
    private readonly store: Store,
    private readonly membership: Membership,
  ) {}

  /** A turn whose folder no server can see is admitted by the last to look, and fails there with that cause. */
  async admits(turn: Candidate): Promise<boolean> {
    const { db } = this.store;
    const { state, id: nodeId } = this.membership;
    if (await isInTerminal(db, turn.chatId)) return false;
    // A command that works in process would cut the turn short when it ends.
    if (state === "passing") return !(await readMembers(db)).some(isServing);

    const chat = await readChatRow(db, turn.chatId);
    const { path, standIn } = await readProject(db, chat.projectId);
    const folder = chat.worktree ?? path;
    if (!existsSync(folder) && !(standIn !== null && chat.worktree === null && existsSync(standIn))) {
      await insertDecline(db, turn.id, nodeId);
      const undecided = await readUndecided(db, turn.id);
      const isStuck = undecided.length > 0 && undecided.every((node) => node.state !== "serving");
      if (isStuck) await this.note(turn, waitingFor(folder, undecided));
      if (undecided.length > 0) return false;
    }
    if (state !== "serving") return false;
    await this.note(turn, null);
    return true;
  }

  async requireVisible({ folder, project }: ChatContext, turnId: string): Promise<void> {
    if (project.kind === "scratch" || existsSync(folder)) return;
    const { db } = this.store;
    const names = (await readMembers(db)).flatMap(({ name, state }) => (state === "passing" ? [] : name));
    if (names.length < 2 || (await readUndecided(db, turnId)).length > 0) return;
    throw new Problem(
      "conflict",
      `No server can see the folder ${folder}. Those that run are ${names.sort().join(", ")}.`,
      "Start the server that has it, mount it at that path on one of these, or give the project another path.",
    );
  }

  /** A queued turn's error says what it waits for. */
  private async note({ id, chatId, error: before }: Candidate, cause: TurnError | null): Promise<void> {
    const error = cause && JSON.stringify(cause);
    if (error === before) return;
    await this.store.write(
      async (transaction) => {
        const row = await readTurnRow(transaction.db, id);
        if (row.status === "queued" && row.error !== error) await changeTurn(transaction, id, { error });
      },
      { chatId },
    );
  }
}

function waitingFor(folder: string, nodes: readonly { name: string }[]): TurnError {
  const names = nodes.map(({ name }) => name).join(" or ");
  return {
    detail: `No server that takes turns can see the folder ${folder}. The turn waits for ${names} to come back.`,
    remedy: "Bring that server back, or mount the folder on another.",
  };
}
