import type { Notification } from "../chat/notification.ts";
import type { Core } from "../engine/core.ts";
import type { BackgroundTasks } from "./background-tasks.ts";
import type { ChatNews } from "./notifications/news.ts";

/** What the parts of the automation share. */
export interface AutomationDeps {
  core: Core;
  tasks: BackgroundTasks;
  /** Null in a command that works in process, where nothing happens unless it is asked for. */
  startedAt: string | null;
  notify(notification: Notification): Promise<void>;
  /** Notifies unless someone is looking at the chat. Absent until the automation has started. */
  tell?(news: ChatNews): void;
}
