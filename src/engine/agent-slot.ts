import type { Reason } from "../chat/reasons.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import type { Agent } from "./agent.ts";
import type { Pool, PoolMember } from "./pool.ts";
import type { Services } from "./services.ts";

/** A chat's one place for a live agent, and its seat in a pool. The seat outlasts an agent that a turn replaces. */
export class AgentSlot implements PoolMember {
  agent: Agent | null = null;
  private pool: Pool | null = null;
  private closing: Promise<void> | null = null;

  constructor(
    private readonly services: Services,
    /** Called when the agent wakes, exits, ends its background work or is closed. */
    readonly onChange: () => void,
  ) {}

  get isEmpty(): boolean {
    return !this.agent && !this.closing;
  }

  /** Takes a seat for a turn. True if it was at hand; after a wait, what the caller knew may be stale. */
  async claim(runtime: Runtime, signal: AbortSignal): Promise<boolean> {
    const { pools } = this.services;
    const pool = runtime.capabilities.process ? pools.processes : pools.others;
    if (pool.reclaim(this)) return true;
    if (!(await pool.claim(this, signal))) return false;
    if (this.pool !== pool) {
      await this.closeAgent("model_selected");
      this.pool?.leave(this);
      this.pool = pool;
    }
    await this.closing;
    return false;
  }

  reclaim(): void {
    this.pool?.reclaim(this);
  }

  /** Gives the seat up, or lets it be taken. An agent whose subagents are at work stays busy. */
  release(): void {
    if (!this.agent) this.pool?.leave(this);
    else if (!this.agent.background.busy) this.pool?.rest(this);
  }

  async closeAgent(cause: Reason): Promise<void> {
    const { agent } = this;
    if (agent) {
      this.agent = null;
      this.closing = agent
        .close(cause)
        .catch((err) => this.services.log.error({ err }, "could not record that an agent was closed"))
        .then(() => {
          this.closing = null;
          this.onChange();
        });
    }
    await this.closing;
  }
}
