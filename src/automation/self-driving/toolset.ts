import { z } from "zod";
import { digest } from "../../chat/digest.ts";
import type { OneAtATime } from "../../chat/one-at-a-time.ts";
import type { HostTool } from "../../runtimes/host-tools.ts";
import type { ChatRow } from "../../store/chats.ts";
import { agentTools } from "../tools/catalog.ts";
import { callTool } from "../tools/tool.ts";
import { agentCaller, type Driving } from "./agent-caller.ts";

const toolsDigest = digest(
  agentTools.map(({ name, description, input }) => [name, description, z.toJSONSchema(input, { io: "input" })]),
);

/** Every chat gets the same list, whatever it may do, so that a child forked from its parent shares its cache. */
export function toolsetOf(driving: Driving, chat: ChatRow, calls: OneAtATime): { tools: HostTool[]; digest: string } {
  const tools = agentTools.map((tool): HostTool => {
    const call: HostTool["call"] = async (input, signal) => {
      signal.throwIfAborted();
      return callTool(tool, await agentCaller(driving, chat.id), input, signal);
    };
    // Calls that ran side by side could all pass a cap that leaves room for one.
    return {
      ...tool,
      call: tool.effect === "adds" ? (...args) => calls.run(() => call(...args), chat.projectId) : call,
    };
  });
  return { tools, digest: toolsDigest };
}
