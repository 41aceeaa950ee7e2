import type { ServerTool } from "../../runtimes/server-tools.ts";
import type { AgentCaller, Caller } from "./caller.ts";
import { archiveChat, createChat, forkChat, listChats, stopChat } from "./chats.ts";
import { createProject, listProjects } from "./projects.ts";
import { readChat, readMessage, search } from "./reading.ts";
import { callTool, type Tool } from "./tool.ts";
import { createTrigger, deleteTrigger, listTriggerRuns, listTriggers, runTrigger, updateTrigger } from "./triggers.ts";
import { getTurn, sendMessage } from "./turns.ts";
import { cancelWakeUp, scheduleWakeUp } from "./wake-ups.ts";

const common: Tool[] = [
  ...[listProjects, listChats, readChat, readMessage, search, getTurn],
  ...[createChat, forkChat, sendMessage, stopChat, archiveChat],
  ...[listTriggers, listTriggerRuns, createTrigger, updateTrigger, deleteTrigger],
];

/** A new project, or a trigger's run, would be outside the agent's caps. */
export const agentTools: Tool<AgentCaller>[] = [...common, scheduleWakeUp, cancelWakeUp];

/** A client is offered only what its token lets it use. */
export function clientTools(caller: Caller): ServerTool[] {
  const { readOnly, projectIds } = caller.access;
  return [...common, runTrigger, ...(projectIds === null ? [createProject] : [])]
    .filter(({ effect }) => effect === "reads" || !readOnly)
    .map((tool) => ({ ...tool, call: (input, signal) => callTool(tool, caller, input, signal) }));
}
