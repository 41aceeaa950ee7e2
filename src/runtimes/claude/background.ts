import type { SDKMessage } from "@anthropic-ai/claude-agent-sdk/core";
import type { SessionEvent } from "../runtime.ts";

type Background = Extract<SessionEvent, { type: "background" }>;

export const noBackground: Background = { type: "background", tasks: [], busy: false };

/** Gives the binary's background work after one of its messages, or the same object if nothing changed. */
export function backgroundAfter(before: Background, message: Extract<SDKMessage, { type: "system" }>): Background {
  if (message.subtype === "background_tasks_changed") {
    const tasks = message.tasks.map(({ task_id: id, task_type: type, description }) => {
      return { id, description, kind: /agent|workflow/.test(type) ? "agent" : "command" } as const;
    });
    return { ...before, tasks, busy: before.busy || hasAgent(tasks) };
  }
  // Only now is it certain that a finished subagent will not wake the agent again.
  const isIdle = message.subtype === "session_state_changed" && message.state === "idle";
  return isIdle && before.busy ? { ...before, busy: hasAgent(before.tasks) } : before;
}

function hasAgent(tasks: Background["tasks"]): boolean {
  return tasks.some(({ kind }) => kind === "agent");
}
