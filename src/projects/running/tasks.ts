import type { Task } from "../../chat/event.ts";
import { Problem } from "../../chat/problem.ts";
import type { TaskControl } from "../../runtimes/runtime.ts";
import { readChatRow } from "../../store/chats.ts";
import type { ProjectDeps } from "../deps.ts";

/** The commands and subagents that a chat's agent has running in the background. */
export interface Tasks {
  list(chatId: string): Promise<Task[]>;
  /** Gives null where the runtime has no output to show, or another server holds the chat. */
  output(chatId: string, taskId: string): Promise<string | null>;
  stop(chatId: string, taskId: string): Promise<void>;
}

export function openTasks({ store, control, coordinator }: ProjectDeps): Tasks {
  async function list(chatId: string): Promise<Task[]> {
    await readChatRow(store.db, chatId);
    return (await control.backgroundOf(chatId))?.tasks ?? [];
  }

  async function controlOf(chatId: string, taskId: string): Promise<TaskControl | undefined> {
    if ((await list(chatId)).some(({ id }) => id === taskId)) return control.taskControl(chatId, taskId);
    throw new Problem("not_found", "The chat has no such background task.", "It may have ended.");
  }

  return {
    list,
    output: async (chatId, taskId) => (await controlOf(chatId, taskId))?.outputOf(taskId) ?? null,
    async stop(chatId, taskId) {
      const here = await controlOf(chatId, taskId);
      await (here ? here.stopTask(taskId) : coordinator.forward({ chatId }, { kind: "stop_task", taskId }));
    },
  };
}
