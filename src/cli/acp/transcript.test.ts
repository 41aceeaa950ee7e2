import { expect, test } from "vitest";
import { Transcript } from "./transcript.ts";

test("a script is not shown beside its step, even if the script's result is logged first", async () => {
  const shown = [];
  const transcript = new Transcript({ folder: () => "/", send: async (update) => void shown.push(update) });
  const call = (id, name, input) => ({ role: "assistant", blocks: [{ type: "tool_call", id, name, input }] });
  const result = (callId) => ({ role: "tool", blocks: [{ type: "tool_result", callId, content: [] }] });
  await transcript.message(call("script", "exec", { input: "await tools.exec_command({})" }));
  await transcript.message({ ...call("step", "Bash", { command: "ls" }), parentCallId: "script" });
  await transcript.message(result("script"));
  await transcript.message({ ...result("step"), parentCallId: "script" });
  expect(shown.map(({ toolCallId, status }) => `${toolCallId} ${status}`)).toEqual([
    "step in_progress",
    "step completed",
  ]);
});
