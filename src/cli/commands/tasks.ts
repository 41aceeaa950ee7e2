import type { Command } from "commander";
import { oneLine } from "../../base/text.ts";
import { Problem } from "../../chat/problem.ts";
import { accepted, unwrap } from "../../server/client.ts";
import { type Connection, connected } from "../connection.ts";
import { findChat, only } from "../lookup.ts";
import { table } from "../output.ts";

export function addTasksCommand(program: Command): void {
  program
    .command("tasks <chat> [task]")
    .description("list the agent's background tasks, or print the output of one")
    .option("--stop", "stop that task")
    .action(connected(tasks));
}

async function tasks(
  { api, report }: Connection,
  chat: string,
  task: string | undefined,
  { stop }: { stop?: boolean },
): Promise<void> {
  const [route, { id }] = [api.chats[":id"].tasks, await findChat(api, chat)];
  const list = await unwrap(route.$get({ param: { id }, query: {} }));
  if (task === undefined) {
    if (stop)
      throw new Problem("invalid", "No task is named.", `Add its id, or end all with \`throughline stop ${id}\`.`);
    const rows = list.items.map((each) => [each.id, each.kind, oneLine(each.description)]);
    return report(list, rows.length > 0 ? table(["Id", "Kind", "Task"], rows) : "Nothing runs in the background.");
  }
  const found = only(
    list.items.filter((each) => each.id.startsWith(task)),
    "task",
    task,
    `tasks ${chat}`,
  );
  const param = { id, taskId: encodeURIComponent(found.id) };
  if (stop) {
    await accepted(route[":taskId"].stop.$post({ param }));
    return report(found, "The task is stopped.");
  }
  const output = await unwrap(route[":taskId"].output.$get({ param }));
  report(output, output.text ?? "Its output cannot be read here.");
}
