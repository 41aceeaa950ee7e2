import { expect, test } from "vitest";
import { fold } from "./fold.ts";
import { layOut } from "./transcript.ts";

let count = 0;
const entry = (role, block, more) => ({ id: `e${count++}`, turnId: "t1", role, blocks: [block], ...more });
const call = (id, name, input = {}, more = {}) => entry("assistant", { type: "tool_call", id, name, input }, more);
const result = (callId, text, more) =>
  entry("tool", { type: "tool_result", callId, content: [{ type: "text", text }], isError: false }, more);

test("a result joins the latest call with its id", () => {
  const [{ items }] = layOut([call("c", "Bash"), result("c", "one"), call("c", "Bash"), result("c", "two")]);
  expect(items.map((item) => item.result.content[0].text)).toEqual(["one", "two"]);
});

test("a subagent's steps go under its call, even when they come in a later turn", () => {
  const later = { turnId: "t2", parentCallId: "agent" };
  const sections = layOut([call("agent", "Agent"), call("inner", "Read", {}, later), result("inner", "read", later)]);
  expect(sections[0].items[0].steps).toMatchObject([{ call: { name: "Read" }, result: { callId: "inner" } }]);
  expect(sections[1].items).toEqual([]);
});

test("results and steps whose call is on an earlier page are left out", () => {
  expect(layOut([result("gone", "x"), call("inner", "Read", {}, { parentCallId: "gone" })])[0].items).toEqual([]);
});

test("a run of changes to the to-do list shows as one checklist", () => {
  const [{ items }] = layOut([
    call("a", "TaskCreate", { subject: "Write" }),
    result("a", "Task #1 created successfully: Write"),
    call("b", "TaskCreate", { subject: "Test" }),
    result("b", "Task #2 created successfully: Test"),
    call("c", "TaskUpdate", { taskId: "1", status: "completed" }),
  ]);
  const todos = [
    { text: "Write", status: "completed" },
    { text: "Test", status: "pending" },
  ];
  expect(items).toMatchObject([{ kind: "todos", todos }]);
});

test("a script's change to the list shows as a checklist, beside the script only if that did more", () => {
  const plan = (parentCallId) => call("p", "update_plan", { plan: [{ step: parentCallId }] }, { parentCallId });
  const command = call("b", "Bash", {}, { parentCallId: "more" });
  const [{ items }] = layOut([call("only", "exec"), plan("only"), call("more", "exec"), plan("more"), command]);
  expect(items.map(({ todos, call }) => todos?.[0].text ?? call.name)).toEqual(["only", "exec", "more"]);
});

test("input of the wrong shape does not throw", () => {
  const [{ items }] = layOut([call("a", "TodoWrite", { todos: [null, 3] }), call("b", "TaskUpdate", null)]);
  expect(items.map(({ kind }) => kind)).toEqual(["todos", "tool"]);
});

const say = (text, role = "assistant") => entry(role, { type: "text", text });
const steps = (count, remark) =>
  Array.from({ length: count }, (_, at) => [say(remark), call(`c${at}`, "Bash"), result(`c${at}`, "ok")]).flat();
const shapeOf = (messages, isSettled) =>
  fold(layOut(messages)[0].items, isSettled).map((part) => part.text ?? part.calls.length);

test("a few remarks stay in view, and so do all while the turn runs", () => {
  expect(shapeOf([...steps(2, "Next."), say("Done.")], true)).toEqual(["Next.", 1, "Next.", 1, "Done."]);
  expect(shapeOf(steps(20, "Next."), false)).toHaveLength(40);
});

test("of many remarks, only a report and the answer to a steering prompt stay in view", () => {
  const report = "I found the cause. ".repeat(20);
  const messages = [
    ...[say("Go.", "user"), ...steps(10, "Next."), ...steps(1, report)],
    ...[say("Why?", "user"), ...steps(1, "Because."), ...steps(5, "Next."), say("Done.")],
  ];
  expect(shapeOf(messages, true)).toEqual(["Go.", 10, report, 1, "Why?", "Because.", 6, "Done."]);
});
