import type { AgentProcesses } from "./agent-processes.ts";

/** How an agent works in a folder that is not trusted. The folder's allow rules never count, and its deny and ask rules do. */
export interface Untrusted {
  /** The folder was found to hold nothing that runs, so its instructions and plain commands may be loaded. */
  isHarmless: boolean;
  /** For every process in the folder. It keeps git from running what the repository names. */
  env: Record<string, string>;
}

/** The processes of one session, with what its folder needs in their environment. */
export function processesFor(processes: AgentProcesses, untrusted: Untrusted | undefined): AgentProcesses {
  return {
    ...processes,
    env: { ...processes.env, ...untrusted?.env },
    newFamily() {
      const family = processes.newFamily();
      return { ...family, env: { ...family.env, ...untrusted?.env } };
    },
  };
}
