import type { ToolCallBlock, ToolResultBlock } from "../chat/message.ts";
import { asOurCall } from "./other-tools.ts";
import { listField, textField } from "./tool-input.ts";

export interface Todo {
  id: string;
  text: string;
  /** The status is `pending`, `in_progress` or `completed`. */
  status: string;
}

/** The result is null if the call does not change the list, or changes an unknown item. */
export function todosAfter(
  todos: Todo[],
  { call, result }: { call: ToolCallBlock; result: ToolResultBlock | null },
): Todo[] | null {
  const { name, input } = asOurCall(call);
  if (result?.isError) return null;
  if (name === "TodoWrite" || name === "update_plan") {
    const [list, text] = name === "TodoWrite" ? ["todos", "content"] : ["plan", "step"];
    return listField(input, list).map((todo, index) => ({
      id: String(index),
      text: textField(todo, text),
      status: textField(todo, "status"),
    }));
  }
  if (name === "TaskCreate") {
    // Only the result tells the number by which later calls name it.
    const id = /#(\w+)/.exec(textField(result?.content[0], "text"))?.[1] ?? call.id;
    const unfinished = todos.every(({ status }) => status === "completed") ? [] : todos;
    return [...unfinished, { id, text: textField(input, "subject"), status: "pending" }];
  }
  const known = name === "TaskUpdate" && todos.find(({ id }) => id === textField(input, "taskId"));
  if (!known) return null;
  const text = textField(input, "subject") || known.text;
  const status = textField(input, "status") || known.status;
  return todos
    .map((todo) => (todo === known ? { ...todo, text, status } : todo))
    .filter((todo) => todo.status !== "deleted");
}
