import type { NewEntry } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import { type Block, textMessage, textOf } from "../../chat/message.ts";
import type { Model } from "../../chat/model.ts";
import type { Prompt } from "../../chat/turn.ts";
import { commandOf } from "../../continuity/context.ts";
import { outputLimitNotice } from "../../wording/models.ts";
import { FailureError } from "../failure.ts";
import { typedSkillOf } from "../tools/skill.ts";
import { answerCall } from "../tools/tool-call.ts";
import { clearEntry, noticeEntry } from "../transcript.ts";
import type { Reply } from "./collector.ts";
import { nativeOf } from "./records.ts";
import { RepeatCounter } from "./repeats.ts";
import { readerOf } from "./replay.ts";
import type { RunningTurn } from "./step.ts";
import { takeStep } from "./step.ts";

/** Resolves with the final text. Rejects when the turn fails or is stopped, having recorded what was shown. */
export async function runTurn(turn: RunningTurn, prompt: Prompt | null): Promise<string> {
  if (!prompt) return runToolLoop(turn);
  const command = commandOf(prompt.text);
  if (!command) {
    const skill = await typedSkillOf(turn, prompt.text);
    if (skill) turn.record({ message: textMessage("context", skill) });
    return runToolLoop(turn);
  }

  turn.emit({ type: "responding" });
  if (command === "clear") {
    turn.record(clearEntry());
    return "";
  }
  // The history is read in pieces that fit the window, so that has to be known first.
  await turn.provider.loadedWindow?.(turn.settings().model.name, turn.signal);
  if (!(await turn.start.engine.summarise("all", turn.signal)))
    turn.record(noticeEntry("There is nothing to summarise."));
  return "";
}

async function runToolLoop(turn: RunningTurn): Promise<string> {
  const repeats = new RepeatCounter();
  while (!repeats.isLoop) {
    const { model } = turn.settings();
    const reply = await takeStep(turn, model);
    // The turn may go on from the log after a limit, so that must not end in half a reply.
    if (reply.failure?.kind !== "limit" && reply.failure?.kind !== "billing") recordReply(turn, model, reply);
    if (reply.failure) throw new FailureError(reply.failure);

    const calls = reply.parts.filter((part) => part.type === "tool_call");
    if (calls.length === 0) {
      if (reply.cutShort) turn.record(noticeEntry(outputLimitNotice));
      if (turn.takeSteering()) continue;
      return textOf(reply.parts);
    }
    turn.emit({ type: "stepped" });
    const results: NewEntry[] = [];
    for (const call of calls) {
      results.push(await answerCall(turn, call));
      turn.record(...results.slice(-1));
    }
    turn.signal.throwIfAborted();
    repeats.addStep(
      calls,
      results.flatMap(({ message }) => message?.blocks ?? []),
    );
    if (turn.takeSteering()) repeats.forgive();
  }
  const detail = `Its last ${limits.repeatedSteps} steps only repeated earlier calls, and got the same results.`;
  throw new FailureError({ kind: "loop", detail });
}

/** Only the text of an unfinished reply is kept: its calls never ran, and its signatures may be incomplete. */
function recordReply(turn: RunningTurn, model: Model, { parts, failure }: Reply): void {
  const blocks = parts.flatMap<Block>((part) => {
    if (part.type !== "tool_call") return part.text ? [{ type: part.type, text: part.text }] : [];
    return failure ? [] : [{ type: part.type, id: part.id, name: part.name, input: part.input }];
  });
  if (blocks.length === 0) return;
  const { provider } = turn;
  const native = failure
    ? undefined
    : nativeOf(provider.name, { type: "reply", reader: readerOf(provider, model), parts });
  turn.record({ message: { role: "assistant", blocks, model: model.id }, native });
}
