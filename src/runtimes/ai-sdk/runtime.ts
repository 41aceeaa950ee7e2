import { digest } from "../../base/digest.ts";
import { targetOf } from "../../continuity/targets.ts";
import type { AgentProcesses } from "../agent-processes.ts";
import type { Runtime } from "../runtime.ts";
import { processesFor } from "../untrusted.ts";
import type { Provider } from "./provider.ts";

/**
 * Runs an agent on one provider through the AI SDK. It has no process and no transcript: every request is written from
 * the log. The rest loads on first use, so a server that only runs Claude never pays for it.
 */
export function aiSdkRuntime(provider: Provider, processes: AgentProcesses): Runtime {
  return {
    id: provider.name,
    capabilities: { process: false, accounts: false, embedding: true, reportsCost: provider.server === "openrouter" },
    takesFile: (file, vision) => targetOf(provider, vision).takesFile(file),
    async digests(scope) {
      const optionsDigest = digest(provider.kind, provider.baseUrl, provider.dialect ?? "openai");
      return { toolsDigest: (await import("./setup.ts")).toolsDigestOf(scope), optionsDigest };
    },
    overhead: async (...setup) => (await import("./system-prompt.ts")).overheadOf(...setup),
    inspect: async () => "intact",
    open: async (start) =>
      (await import("./session.ts")).openSession(provider, processesFor(processes, start.untrusted), start),
    forget: async () => {},
    erase: async () => {},
    commands: async (scope) => (await import("./setup.ts")).commandsOf(scope),
    loaded: async (scope) => (await import("../setup/listing.ts")).listAiSdkSetup(scope),
    complete: async (request) => (await import("./reply.ts")).complete(provider, request),
  };
}
