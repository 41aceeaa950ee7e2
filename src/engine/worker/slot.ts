import { isDeepStrictEqual } from "node:util";
import type { BoundSession } from "../../chat/binding.ts";
import { type Background, noBackground } from "../../chat/event.ts";
import type { Reason } from "../../chat/reasons.ts";
import { BackgroundCommands, commandsOnClose } from "../../runtimes/background-commands.ts";
import type { Pool, PoolMember } from "../../runtimes/pool.ts";
import type { Runtime, TaskControl } from "../../runtimes/runtime.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import type { EngineDeps } from "../deps.ts";
import { Agent } from "./agent.ts";
import type { AttemptTarget } from "./plan.ts";
import type { PrewarmedSession } from "./prewarm.ts";
import type { Run } from "./run.ts";
import type { SlotState } from "./state.ts";

type Occupant = { kind: "none" } | { kind: "live"; agent: Agent } | { kind: "closing"; closed: Promise<void> };

/** A chat's one place for a live agent, and its seat in a pool. The seat outlasts an agent that a turn replaces. */
export class AgentSlot implements PoolMember {
  private occupant: Occupant = { kind: "none" };
  /** A prewarmed session has a seat of its own, until a turn takes the session over. */
  private waiting: PrewarmedSession | null = null;
  private pool: Pool | null = null;
  /** The background commands that have outlived their agents. */
  private readonly commands = new BackgroundCommands(() => this.noteChange());
  private lastAgent: Agent | null = null;
  private published = noBackground;

  constructor(
    private readonly deps: EngineDeps,
    private readonly chatId: string,
    /** It is called when the agent wakes, exits, ends its background work or is closed. */
    private readonly onChange: () => void,
  ) {}

  get agent(): Agent | null {
    return this.occupant.kind === "live" ? this.occupant.agent : null;
  }

  get prewarmed(): PrewarmedSession | null {
    return this.waiting;
  }

  get background(): Background {
    const own = this.agent?.background ?? noBackground;
    return { ...own, tasks: [...this.commands.tasks, ...own.tasks] };
  }

  get hasTasks(): boolean {
    return this.background.tasks.length > 0;
  }

  /** The context in which the chat's processes were started, if it has any. */
  get startedIn(): ChatContext | undefined {
    return (this.agent ?? (this.hasTasks ? this.lastAgent : null))?.startedIn;
  }

  get state(): SlotState {
    const { agent, occupant } = this;
    const seat = this.pool?.seatOf(this);
    return {
      agent: occupant.kind === "closing" ? "closing" : (agent?.state ?? null),
      isPrewarmed: this.waiting !== null,
      hasTasks: this.hasTasks,
      hasSpareSeat: agent || this.hasTasks ? seat === "busy" && !agent?.background.busy : Boolean(seat),
    };
  }

  controlOf(taskId: string): TaskControl | undefined {
    return this.commands.tasks.some(({ id }) => id === taskId) ? this.commands : this.agent?.taskControl;
  }

  /** The slot must be empty, and the caller opens the agent's session. */
  newAgent(run: Run, target: AttemptTarget, bound: BoundSession): Agent {
    const agent = new Agent(this.deps, run, target, bound, () => this.noteChange());
    this.lastAgent = agent;
    this.occupant = { kind: "live", agent };
    return agent;
  }

  keepPrewarmed(session: PrewarmedSession): void {
    this.waiting = session;
  }

  /** The caller must use or close the session. */
  takePrewarmed(): PrewarmedSession | null {
    const session = this.waiting;
    this.waiting = null;
    return session;
  }

  dropPrewarmed(session: PrewarmedSession): void {
    if (this.waiting !== session) return;
    this.waiting = null;
    this.onChange();
  }

  /** Takes a seat for a turn. Gives true if it was at hand; after a wait, what the caller knew may be stale. */
  async claimSeat(runtime: Runtime, run: Run, prewarmed: PrewarmedSession | null): Promise<boolean> {
    const pool = this.deps.pools[runtime.capabilities.process ? "processes" : "others"];
    const isSeated = pool.reclaim(this);
    // Nobody waits while a seat is idle, so the one that is given up here is ours.
    if (prewarmed) pool.leave(prewarmed);
    if (isSeated) return true;
    if (!(await pool.claim(this, run.signal))) return false;
    if (this.pool !== pool) {
      // The cause would be untrue if another turn went first after all.
      if (this.agent) run.isAttempting = true;
      await this.close("model_selected");
      this.pool?.leave(this);
      this.pool = pool;
    }
    if (this.occupant.kind === "closing") await this.occupant.closed;
    return false;
  }

  reclaimSeat(): void {
    this.pool?.reclaim(this);
  }

  /** Gives the seat up, or lets another chat take it. An agent whose subagents are at work keeps it. */
  offerSeat(): void {
    if (!this.agent && !this.hasTasks) this.pool?.leave(this);
    else if (!this.background.busy) this.pool?.rest(this);
  }

  /** Closes the agent and the prewarmed session. It lets go of the agent at once, and never rejects. */
  async close(cause: Reason, commands = commandsOnClose(cause)): Promise<void> {
    const logFault = (err: unknown): void => this.deps.log.error({ err }, "could not record that an agent was closed");
    if (this.occupant.kind === "live") {
      const closed = this.occupant.agent
        .close(cause, commands === "keep" ? this.commands : null)
        .catch(logFault)
        .then(() => {
          if (this.occupant.kind === "closing") this.occupant = { kind: "none" };
          this.noteChange();
        });
      this.occupant = { kind: "closing", closed };
    }
    await Promise.all([this.occupant.kind === "closing" && this.occupant.closed, this.waiting?.close()]);
    if (commands === "end")
      await this.commands.end(async (tasks) => this.lastAgent?.recorder.reportEnded(cause, tasks)).catch(logFault);
  }

  private noteChange(): void {
    const { background } = this;
    if (!isDeepStrictEqual(background, this.published)) this.deps.store.publish(this.chatId, background);
    this.published = background;
    this.onChange();
  }
}
