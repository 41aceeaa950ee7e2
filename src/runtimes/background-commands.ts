import type { Task } from "../chat/event.ts";
import { limits } from "../chat/limits.ts";
import type { Reason } from "../chat/reasons.ts";
import type { DetachedCommands, Session, TaskControl } from "./runtime.ts";

/**
 * What closing an agent does to a chat's background commands: all go on, only the agent's own end, or all end.
 */
export type CommandsOnClose = "keep" | "end_own" | "end";

/** A command must not outlive the settings that it was started under, so any other cause ends them all. */
const sparingCauses: Partial<Record<Reason, CommandsOnClose>> = {
  model_selected: "keep",
  model_changed: "keep",
  cache_mark_moved: "keep",
  query_failed: "keep",
  timeout_retry: "keep",
  tainted_abort: "end_own",
  abort_timeout: "end_own",
  resume_initialization_aborted: "end_own",
};

export function commandsOnClose(cause: Reason): CommandsOnClose {
  return sparingCauses[cause] ?? "end";
}

/** Ends a session, and hands its commands to `newOwner` where there is one. */
export async function closeSession(
  session: Session | null,
  newOwner: BackgroundCommands | null,
  tasks: readonly Task[],
): Promise<void> {
  const hasCommands = tasks.some(({ kind }) => kind === "command");
  return newOwner && hasCommands && session?.detach ? newOwner.add(await session.detach()) : session?.close();
}

/** Follows commands that no agent's process watches, and notices when they end. */
export class BackgroundCommands implements TaskControl {
  private readonly watched = new Map<DetachedCommands, Task[]>();
  private timer: NodeJS.Timeout | undefined;
  private ending: Promise<void> | null = null;

  constructor(private readonly onChange: () => void) {}

  get tasks(): Task[] {
    return [...this.watched.values()].flat();
  }

  async add(commands: DetachedCommands): Promise<void> {
    this.watched.set(commands, this.watched.get(commands) ?? []);
    await this.check(commands);
  }

  async stopTask(id: string): Promise<void> {
    const commands = this.ownerOf(id);
    await commands?.stopTask(id);
    if (commands) await this.check(commands);
  }

  async outputOf(id: string): Promise<string | null> {
    return this.ownerOf(id)?.outputOf(id) ?? null;
  }

  /** They count as running until `report` has settled, so that their chat is still held while it writes. */
  end(report: (tasks: Task[]) => Promise<void>): Promise<void> {
    const all = [...this.watched.keys()];
    if (all.length === 0) return Promise.resolve();
    this.ending ??= Promise.all([report(this.tasks), ...all.map((commands) => commands.end())])
      .then(() => {})
      .finally(() => {
        this.ending = null;
        for (const commands of all) this.watched.delete(commands);
        this.onChange();
      });
    return this.ending;
  }

  private ownerOf(id: string): DetachedCommands | undefined {
    return [...this.watched].find(([, tasks]) => tasks.some((task) => task.id === id))?.[0];
  }

  private async check(commands: DetachedCommands): Promise<void> {
    const tasks = await commands.tasks();
    if (tasks.length === 0) await commands.end();
    const before = this.watched.get(commands);
    if (!before || this.ending) return;
    if (tasks.length === 0) this.watched.delete(commands);
    else this.watched.set(commands, tasks);
    if (tasks.length !== before.length) this.onChange();
    if (tasks.length > 0) this.timer ??= setTimeout(() => this.checkAll(), limits.commandCheckMs).unref();
  }

  private checkAll(): void {
    this.timer = undefined;
    // A command that cannot be checked stays listed, and ends with the rest.
    for (const commands of this.watched.keys()) this.check(commands).catch(() => {});
  }
}
