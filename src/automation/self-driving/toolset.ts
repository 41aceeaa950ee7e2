import { z } from "zod";
import { digest } from "../../base/digest.ts";
import type { SerialQueue } from "../../base/serial-queue.ts";
import type { ServerTool } from "../../runtimes/server-tools.ts";
import type { ChatRow } from "../../store/chats.ts";
import { agentTools } from "../tools/catalog.ts";
import { callTool } from "../tools/tool.ts";
import { agentCaller, type SelfDrivingDeps } from "./agent-caller.ts";

const toolsDigest = digest(
  agentTools.map(({ name, description, input }) => [name, description, z.toJSONSchema(input, { io: "input" })]),
);

/** Every chat gets the same list, whatever it may do, so that a child forked from its parent shares its cache. */
export function toolsetOf(
  selfDriving: SelfDrivingDeps,
  chat: ChatRow,
  calls: SerialQueue,
): { tools: ServerTool[]; digest: string } {
  const tools = agentTools.map((tool): ServerTool => {
    const call: ServerTool["call"] = async (input, signal) => {
      signal.throwIfAborted();
      return callTool(tool, await agentCaller(selfDriving, chat.id), input, signal);
    };
    // Calls that ran side by side could all pass a cap that leaves room for one.
    return {
      ...tool,
      call: tool.effect === "adds" ? (...args) => calls.run(() => call(...args), chat.projectId) : call,
    };
  });
  return { tools, digest: toolsDigest };
}
