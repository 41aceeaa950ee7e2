import type { Reason } from "../chat/reasons.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import type { Agent } from "./agent.ts";
import type { Pool, PoolMember } from "./pool.ts";
import type { Services } from "./services.ts";
import type { Standby } from "./standby.ts";

/** A chat's one place for a live agent, and its seat in a pool. The seat outlasts an agent that a turn replaces. */
export class AgentSlot implements PoolMember {
  agent: Agent | null = null;
  /** It has a seat of its own, until a turn takes it. */
  standby: Standby | null = null;
  /** The agent, or the one that a turn is about to start, is outside a sandbox. */
  isAtLarge = false;
  /** The project whose folder that agent was started to trust, if any. */
  trustedProjectId: string | null = null;
  private pool: Pool | null = null;
  private closing: Promise<void> | null = null;

  constructor(
    private readonly services: Services,
    /** Called when the agent wakes, exits, ends its background work or is closed. */
    readonly onChange: () => void,
  ) {}

  get isEmpty(): boolean {
    return !this.agent && !this.closing && !this.standby;
  }

  get hasTasks(): boolean {
    return Boolean(this.agent?.background.tasks.length);
  }

  /** The caller must use or close it. */
  takeStandby(): Standby | null {
    const { standby } = this;
    this.standby = null;
    return standby;
  }

  noteEnded(standby: Standby): void {
    if (this.standby !== standby) return;
    this.standby = null;
    this.onChange();
  }

  /** Takes a seat for a turn. True if it was at hand; after a wait, what the caller knew may be stale. */
  async claim(runtime: Runtime, signal: AbortSignal, standby: Standby | null): Promise<boolean> {
    const { pools } = this.services;
    const pool = runtime.capabilities.process ? pools.processes : pools.others;
    if (pool.reclaim(this)) return true;
    // Nobody waits while a seat is idle, so the one that is given up here is ours.
    if (standby) pool.leave(standby);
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
    await Promise.all([this.closing, this.standby?.closeAgent()]);
  }
}
