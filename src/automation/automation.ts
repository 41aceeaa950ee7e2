import type { Core } from "../engine/core.ts";
import { now } from "../store/schema/tables.ts";
import { limitUnattendedApprovals } from "./approval-limit.ts";
import { BackgroundTasks } from "./background-tasks.ts";
import { type Curators, openCurators } from "./curator/curators.ts";
import type { AutomationDeps } from "./deps.ts";
import { watchChats } from "./notifications/chat-watcher.ts";
import { createNotifications, type Notifications } from "./notifications/notifications.ts";
import { Viewers } from "./notifications/presence.ts";
import { NotificationSender } from "./notifications/sender.ts";
import { WebPush } from "./notifications/web-push.ts";
import { openTriggers, type Triggers } from "./triggers/triggers.ts";

export interface Automation {
  triggers: Triggers;
  curators: Curators;
  notifications: Notifications;
  /**
   * Lets triggers fire, curators run and notifications go out. It is needed only with `resumeQueues: false`. Links lead
   * to the configuration's `publicUrl`, or else to `url`.
   */
  startAutomation(url?: string): Promise<void>;
}

/** To shut down, stop the chores first, then the workers, and then wait for the chores. */
export function openAutomation(
  core: Core,
  publicUrl: string | undefined,
): { automation: Automation; tasks: BackgroundTasks } {
  let serverUrl = "http://127.0.0.1:4747";
  const linkTo = (path: string): string => (publicUrl ?? serverUrl).replace(/\/+$/, "") + path;
  const tasks = new BackgroundTasks(core.log);
  const [push, viewers] = [new WebPush(core.store, publicUrl), new Viewers(core.cluster)];
  const sender = new NotificationSender(core, tasks, push, linkTo);
  const deps: AutomationDeps = { core, tasks, startedAt: null, notify: (notification) => sender.post(notification) };
  const { triggers, start: startTriggers } = openTriggers(deps);
  const { curators, start: startCurators } = openCurators(deps);
  limitUnattendedApprovals(deps);

  async function startAutomation(url = serverUrl): Promise<void> {
    serverUrl = url;
    if (deps.startedAt !== null) return;
    deps.startedAt = now();
    deps.tell = watchChats(deps, viewers);
    const catchUp = (): void => {
      if (tasks.signal.aborted) return;
      for (const start of [() => sender.start(), startTriggers, startCurators]) tasks.do(start);
    };
    catchUp();
    // Each step is stored, so any server can finish what another has left.
    core.cluster?.listen(["gap"], catchUp);
  }
  const notifications = createNotifications(core.store, sender, push, viewers);
  return { automation: { triggers, curators, notifications, startAutomation }, tasks };
}
