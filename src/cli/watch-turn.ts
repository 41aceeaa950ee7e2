import type { Chat } from "../chat/chat.ts";
import { type FinalStatus, hasEnded, isRestorable, type Turn } from "../chat/turn.ts";
import { isChatCommand } from "../wording/command-receipt.ts";
import { describeRetry } from "../wording/retry.ts";
import { ApprovalQueue } from "./ask-user.ts";
import type { Connection } from "./connection.ts";
import { eventsOf } from "./events.ts";
import { exitCodes } from "./exit-codes.ts";
import { hint, ownCommand } from "./hints.ts";
import { localTime, print, printJson, shortId, warn } from "./output.ts";
import { lookAt } from "./presence.ts";
import { ReplyPrinter } from "./reply-printer.ts";
import { switchHint, warnOfRetired } from "./retired-models.ts";
import { describeEnd } from "./wording.ts";

/** Shows a turn until it ends, and sets the exit code by how. `chat` is as it was read before the send. */
export async function watchTurn(connection: Connection, chat: Chat, sent: Turn): Promise<void> {
  const { api, json } = connection;
  let turn = sent;
  const stop = (): void => {
    // A turn that still waits is cancelled, and the one that runs ahead of it is left alone.
    const [route, id] = turn.status === "queued" ? [api.turns[":id"].stop, turn.id] : [api.chats[":id"].hold, chat.id];
    route.$post({ param: { id } }).catch(() => {});
  };
  // A repeated idempotency key may give a turn that ended long ago.
  if (hasEnded(sent) && !json) print(sent.reply ?? "");
  if (sent.status === "queued" && ["running", "waiting"].includes(chat.status))
    warn("Queued behind the chat's earlier turns.");
  process.once("SIGINT", stop).once("SIGTERM", stop).once("SIGHUP", stop);
  const lookAway = await lookAt(api, chat.id);
  try {
    if (!hasEnded(sent)) for await (turn of follow(connection, chat, sent));
  } finally {
    process.off("SIGINT", stop).off("SIGTERM", stop).off("SIGHUP", stop);
    await lookAway();
  }

  const command = (words: string): string => ownCommand(`${words} ${shortId(chat.id)}`);
  if (json) printJson(turn);
  if (turn.held === "stop") {
    warn(`The chat was stopped, and the prompt is held. Send it with: ${command("queue send")} ${shortId(turn.id)}`);
    process.exitCode = exitCodes.stopped;
    return;
  }
  if (!hasEnded(turn))
    warn(`The connection was lost. The prompt is stored: see how it went with \`${command("show")}\`.`);
  else if (!json) warn(`${isChatCommand(turn) ? "" : `${describeEnd(turn)}\n`}Go on with: ${command("send --chat")}`);
  if (isRestorable(turn) && !json)
    warn(`The prompt was not sent. Put it back with: ${command("queue restore")} ${shortId(turn.id)}`);
  if (turn.error?.successor) warn(switchHint("chats", chat.id, turn.error.successor));
  // A command may just have changed the chat's model.
  else if (hasEnded(turn) && !isChatCommand(turn))
    await warnOfRetired(api, "chats", [{ id: chat.id, model: turn.model }]);
  if (turn.error?.canContinue && !json) {
    if (turn.error.resetsAt) warn(`Wait until ${localTime(turn.error.resetsAt)}: ${command("continue --wait")}`);
    warn(`Use another model: ${command("continue --model MODEL")}`);
  }
  process.exitCode = hasEnded(turn) ? exitCodes[turn.status as FinalStatus] : exitCodes.interrupted;
}

/** Gives each state of the turn. It goes on past the end while subagents work, whose results start further turns. */
async function* follow(connection: Connection, chat: Chat, sent: Turn): AsyncGenerator<Turn> {
  let turnId = sent.id;
  const printer = connection.json ? null : new ReplyPrinter();
  const approvals = new ApprovalQueue(connection);
  const watched = new Set([turnId]);
  const open = new Set([turnId]);
  let isBusy = false;
  let shownWait: string | undefined;
  for await (const event of eventsOf(connection.api, chat.id, chat.lastEventId)) {
    if (event.type === "background") isBusy = event.busy;
    if (event.type === "delta" && watched.has(event.turnId)) printer?.delta(event);
    if (event.type === "message" && watched.has(event.message.turnId))
      printer?.message(event.message, event.replacesDrafts);
    if (event.type === "discarded" && watched.has(event.turnId)) printer?.discard(event.draftIds);
    // In process, nobody else could answer for a turn that is ahead in the queue.
    if (event.type === "approval" && (connection.isInProcess || watched.has(event.approval.turnId))) {
      printer?.endLine();
      approvals.update(event.approval);
    }
    if (event.type === "turn") {
      const { turn } = event;
      // A prompt that came too late to steer gets a turn of its own, which is announced before the old one ends.
      if (turn.id !== turnId && turn.prompts.some(({ id }) => id === sent.prompts.at(-1)?.id)) {
        open.delete(turnId);
        turnId = turn.id;
        watched.add(turnId);
      }
      if (turn.id === turnId) yield turn;
      if (turn.id === turnId && turn.held === "stop") break;
      if (turn.origin === "agent" && !open.has(turnId)) watched.add(turn.id);
      if (watched.has(turn.id)) open[hasEnded(turn) ? "delete" : "add"](turn.id);
      if (turn.id === turnId && turn.status === "queued" && turn.error)
        warn(hint(`${turn.error.detail} ${turn.error.remedy}`));
      const wait = watched.has(turn.id) ? (turn.retry?.at ?? turn.waitingUntil) : null;
      if (wait && wait !== shownWait) {
        shownWait = wait;
        printer?.endLine();
        warn(
          turn.retry ? describeRetry(turn.retry, Date.now()) : `Waiting for a limit to end, until ${localTime(wait)}.`,
        );
      }
    }
    if (open.size === 0 && !isBusy) break;
  }
  printer?.endLine();
  approvals.close();
}
