import type { Turn } from "../chat/turn.ts";
import type { TurnHook } from "../engine/index.ts";
import { now } from "../store/schema/tables.ts";
import { limitUnattendedApprovals } from "./approval-limit.ts";
import { type Curators, openCurators } from "./curator/curators.ts";
import type { AutomationContext, AutomationDeps } from "./deps.ts";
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

interface AutomationOptions {
  publicUrl: string | undefined;
  interruptedTurns: Turn[];
  fetch: typeof fetch;
}

/** To shut down, stop the background tasks first, then the engine, and then wait for the tasks. */
export function openAutomation(
  deps: AutomationDeps,
  { publicUrl, interruptedTurns, fetch }: AutomationOptions,
): { api: Automation; hook: TurnHook; viewers: Viewers } {
  const { tasks } = deps;
  let serverUrl = "http://127.0.0.1:4747";
  const linkTo = (path: string): string => (publicUrl ?? serverUrl).replace(/\/+$/, "") + path;
  const [push, viewers] = [new WebPush(deps.store, publicUrl), new Viewers(deps.coordinator)];
  const sender = new NotificationSender(deps, tasks, push, linkTo, fetch);
  const context: AutomationContext = { ...deps, startedAt: null, notify: (notification) => sender.post(notification) };
  const { triggers, start: startTriggers } = openTriggers(context);
  const { curators, hook, start: startCurators } = openCurators(context);
  limitUnattendedApprovals(context);

  async function startAutomation(url = serverUrl): Promise<void> {
    serverUrl = url;
    if (context.startedAt !== null) return;
    context.startedAt = now();
    context.notifyChat = watchChats(context, viewers, interruptedTurns);
    const catchUp = (): void => {
      if (tasks.signal.aborted) return;
      for (const start of [() => sender.start(), startTriggers, startCurators]) tasks.do(start);
    };
    catchUp();
    // Each step is stored, so any server can finish what another has left.
    deps.coordinator.listen(["gap"], catchUp);
  }
  const notifications = createNotifications(deps.store, sender, push, viewers);
  return { api: { triggers, curators, notifications, startAutomation }, hook, viewers };
}
