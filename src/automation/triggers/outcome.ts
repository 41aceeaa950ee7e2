import type { FinalStatus, TurnError } from "../../chat/turn.ts";
import { findChild } from "../../store/automation/children.ts";
import { readRootRunTurns } from "../../store/automation/root-runs.ts";
import { readChatRow } from "../../store/chats.ts";
import { findReceipt } from "../../store/prompts.ts";
import { type Database, parseOrNull } from "../../store/schema/tables.ts";
import type { TurnRow } from "../../store/turns.ts";
import { type ChatNotice, noticeOfEnd } from "../notifications/notice.ts";
import { resultKey } from "../self-driving/prompts.ts";

export interface Outcome {
  status: FinalStatus;
  detail?: string;
  notice?: ChatNotice;
}

/** A run ends as the worst of its family's turns did. */
export async function readOutcome(db: Database, firstTurnId: string): Promise<Outcome> {
  const turns = await readRootRunTurns(db, firstTurnId);
  const first = turns.find(({ id }) => id === firstTurnId);
  if (!first) return { status: "stopped", detail: "Its chat was erased." };
  const turn = (await findWorstTurn(db, turns)) ?? turns.findLast(({ chatId }) => chatId === first.chatId) ?? first;
  const cause = parseOrNull<TurnError>(turn.error);
  const child = turn.chatId === first.chatId ? null : await readChatRow(db, turn.chatId);
  const place = child ? `In the child chat “${child.title ?? "Untitled"}”: ` : "";
  const error = cause && { ...cause, detail: place + cause.detail };
  const notice = noticeOfEnd({ ...turn, reply: parseOrNull(turn.reply), error });
  return {
    status: statusOf(turn),
    detail: error ? `${error.detail} ${error.remedy}` : child ? `${place}It was stopped.` : undefined,
    notice: notice ? { ...notice, chatId: first.chatId, turnId: child ? first.id : turn.id } : undefined,
  };
}

/** A stop that has a cause, such as a budget, was not the user's wish, and the next run may well meet it too. */
function statusOf({ status, error }: TurnRow): FinalStatus {
  // Only a turn that Stop has held is still queued when its run ends.
  if (status === "queued") return "stopped";
  return status === "stopped" && error ? "failed" : (status as FinalStatus);
}

async function findWorstTurn(db: Database, turns: TurnRow[]): Promise<TurnRow | undefined> {
  // A child that its parent asked again is judged by the later try.
  const lasting = turns.filter(
    (turn, index) =>
      !turns.slice(index + 1).some(({ chatId, origin }) => chatId === turn.chatId && origin === "parent"),
  );
  for (const status of ["failed", "interrupted", "stopped"]) {
    for (const turn of lasting.filter((each) => statusOf(each) === status)) {
      if (status !== "stopped" || !(await wasStoppedByAgent(db, turn, turns))) return turn;
    }
  }
  return undefined;
}

/** An agent that stops a child is sent no result, and goes on to finish its own turn. */
async function wasStoppedByAgent(db: Database, turn: TurnRow, turns: TurnRow[]): Promise<boolean> {
  const child = await findChild(db, turn.chatId);
  if (!child || (await findReceipt(db, child.parentId, resultKey(turn.id)))) return false;
  return turns.some(({ status, endedAt }) => status === "done" && (endedAt ?? "") >= (turn.endedAt ?? ""));
}
