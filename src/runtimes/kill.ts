export function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It ended by itself meanwhile.
  }
}

/** Ends a child that was started detached, and the rest of its process group. */
export function killGroup({ pid }: { pid?: number }): void {
  if (pid !== undefined) kill(-pid);
}
