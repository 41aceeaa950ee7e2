import type { Core } from "../engine/core.ts";
import { now } from "../store/schema/tables.ts";
import { limitUnattendedApprovals } from "./approval-limit.ts";
import { Chores } from "./chores.ts";
import { type Curators, openCurators } from "./curator/curators.ts";
import { Courier } from "./notifications/courier.ts";
import { keepLookout } from "./notifications/lookout.ts";
import { createNotifications, type Notifications } from "./notifications/notifications.ts";
import { Viewers } from "./notifications/presence.ts";
import { WebPush } from "./notifications/web-push.ts";
import { openTriggers, type Triggers } from "./triggers/triggers.ts";
import type { Workshop } from "./workshop.ts";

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
export function openAutomation(core: Core, publicUrl: string | undefined): { automation: Automation; chores: Chores } {
  let serverUrl = "http://127.0.0.1:4747";
  const linkTo = (path: string): string => (publicUrl ?? serverUrl).replace(/\/+$/, "") + path;
  const chores = new Chores(core.log);
  const [push, viewers] = [new WebPush(core.store, publicUrl), new Viewers(core.cluster)];
  const courier = new Courier(core, chores, push, linkTo);
  const workshop: Workshop = { core, chores, startedAt: null, notify: (notification) => courier.post(notification) };
  const { triggers, start: startTriggers } = openTriggers(workshop);
  const { curators, start: startCurators } = openCurators(workshop);
  limitUnattendedApprovals(workshop);

  async function startAutomation(url = serverUrl): Promise<void> {
    serverUrl = url;
    if (workshop.startedAt !== null) return;
    workshop.startedAt = now();
    workshop.tell = keepLookout(workshop, viewers);
    const catchUp = (): void => {
      if (chores.signal.aborted) return;
      for (const start of [() => courier.start(), startTriggers, startCurators]) chores.do(start);
    };
    catchUp();
    // Each step is stored, so any server can finish what another has left.
    core.cluster?.listen(["gap"], catchUp);
  }
  const notifications = createNotifications(core.store, courier, push, viewers);
  return { automation: { triggers, curators, notifications, startAutomation }, chores };
}
