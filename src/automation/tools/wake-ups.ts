import { z } from "zod";
import { limits } from "../../chat/limits.ts";
import type { AgentCaller } from "./caller.ts";
import { defineTool } from "./tool.ts";

export const scheduleWakeUp = defineTool({
  name: "schedule_wake_up",
  description:
    "Has this chat woken later with a note from you, even if the server restarts meanwhile. End your turn " +
    "afterwards. It is not needed for a child's result, which wakes you anyway.",
  effect: "adds",
  input: z.strictObject({
    seconds: z.number().min(1).max(limits.wakeUpSeconds).describe("From now."),
    note: z.string().max(limits.instructionsChars).regex(/\S/, "Must not be blank").describe("What to do then."),
  }),
  output: z.object({ id: z.string(), dueAt: z.string() }),
  run: (agent: AgentCaller, { seconds, note }) => agent.scheduleWakeUp(seconds, note),
});

export const cancelWakeUp = defineTool({
  name: "cancel_wake_up",
  description: "Cancels one of this chat's wake-ups.",
  effect: "destroys",
  input: z.strictObject({ id: z.string() }),
  output: z.object({ cancelled: z.string() }),
  run: (agent: AgentCaller, { id }) => agent.cancelWakeUp(id).then(() => ({ cancelled: id })),
});
