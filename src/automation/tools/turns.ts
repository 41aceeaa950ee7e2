import { z } from "zod";
import { limits } from "../../chat/limits.ts";
import { Payer } from "../../chat/payer.ts";
import { Label } from "../../chat/project.ts";
import { Continuity, NewTurn, Turn, Usage } from "../../chat/turn.ts";
import { offset, partOf } from "./reading.ts";
import { defineTool } from "./tool.ts";

const TurnView = Turn.pick({
  id: true,
  chatId: true,
  status: true,
  origin: true,
  error: true,
  budgetWarning: true,
}).extend({
  reply: z.string().nullable(),
  nextOffset: z.number().nullable().describe("Set where the reply is cut short: get_turn goes on from here."),
  continuity: z.object(Continuity.shape).nullable(),
  usage: z.object(Usage.shape),
  payer: z.object(Payer.shape).nullable(),
});

function viewOf(turn: Turn, from = 0): z.infer<typeof TurnView> {
  const { text, nextOffset } = partOf(turn.reply ?? "", from, limits.toolLongMessageChars);
  return { ...turn, reply: turn.reply === null ? null : text, nextOffset };
}

const waitSeconds = z
  .number()
  .min(0)
  .max(limits.toolWaitSeconds)
  .default(0)
  .describe("How long to wait for the turn's end. An agent in a chat never waits: the result wakes it.");

export const sendMessage = defineTool({
  name: "send_message",
  description:
    "Sends a message to a chat, whose agent works on it with that chat's history, and gives the turn. An agent in " +
    "a chat can send only to its own children, and should then end its turn: it is woken with each result.",
  effect: "adds",
  input: z.strictObject({
    chatId: z.string(),
    text: NewTurn.shape.text,
    model: NewTurn.shape.model,
    waitSeconds,
    idempotencyKey: Label.optional().describe("A repeat with the same key gives the first turn, and sends nothing."),
  }),
  output: TurnView,
  async run(caller, { chatId, waitSeconds, ...message }, signal) {
    const turn = await caller.send(await caller.access.requireChat(chatId), message);
    return viewOf(await caller.wait(turn.id, waitSeconds, signal));
  },
});

export const getTurn = defineTool({
  name: "get_turn",
  description:
    "Reads a turn: its status, reply and cost, and its continuity, which says how it went on from the history and why.",
  effect: "reads",
  input: z.strictObject({ turnId: z.string(), waitSeconds, offset }),
  output: TurnView,
  async run(caller, { turnId, waitSeconds, offset }, signal) {
    await caller.access.requireTurn(turnId);
    return viewOf(await caller.wait(turnId, waitSeconds, signal), offset);
  },
});
