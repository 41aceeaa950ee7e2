import type { ChangingCall } from "../runtimes/runtime.ts";
import type { Run } from "./run.ts";

export interface ToolListener {
  beforeTool(call: ChangingCall): Promise<void>;
  afterTool(call: ChangingCall): Promise<void>;
}

/** Passes a turn's calls on to the hooks. A hook that fails does not fail the call. */
export function toolListenerOf(run: Run, folder: string): ToolListener {
  const { hooks, log } = run.services;
  async function tell(moment: keyof ToolListener, call: ChangingCall): Promise<void> {
    const turn = run.forHooks(folder);
    for (const hook of hooks)
      await hook[moment]?.(turn, call).catch((err) => log.error({ err, turnId: turn.id }, "a hook failed"));
  }
  let begun = Promise.resolve();
  return {
    async beforeTool(call) {
      await run.beforeTools();
      begun = begun.then(() => tell("beforeTool", call));
      await begun;
    },
    // An agent may die while the hooks still prepare for its call.
    afterTool: (call) => begun.then(() => tell("afterTool", call)),
  };
}

/** One agent's calls that could change a file. The turn that heard a call begin also hears it end. */
export class ToolCalls {
  /** It stays after its turn has ended, since a background subagent's calls belong to the last turn. */
  listener: ToolListener | null = null;
  private readonly endings = new Map<string, () => Promise<void>>();

  async begin(call: ChangingCall): Promise<void> {
    const { listener } = this;
    if (!listener) return;
    this.endings.set(call.id, () => listener.afterTool(call));
    await listener.beforeTool(call);
  }

  async end(id: string): Promise<void> {
    const ending = this.endings.get(id);
    this.endings.delete(id);
    await ending?.();
  }

  async endAll(): Promise<void> {
    for (const id of [...this.endings.keys()]) await this.end(id);
  }
}
