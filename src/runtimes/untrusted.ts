import type { AgentProcesses } from "./agent-processes.ts";

/**
 * This says how an agent works in a folder that is not trusted. The folder's allow rules never count, and its deny and
 * ask rules do.
 */
export interface Untrusted {
  /** The folder was found to hold nothing that runs, so its instructions and plain commands may be loaded. */
  isHarmless: boolean;
  /** Every process in the folder gets these variables, which keep git from running what the repository names. */
  env: Record<string, string>;
}

/** Adds the variables that an untrusted folder needs to a session's processes. */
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
