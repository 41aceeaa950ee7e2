import type { Logger } from "../base/logger.ts";
import type { Notification } from "../chat/notification.ts";
import type { Coordinator } from "../cluster/coordinator.ts";
import type { ChatControl, Engine } from "../engine/index.ts";
import type { Worktrees } from "../projects/worktree/worktrees.ts";
import type { Catalog } from "../providers/catalog.ts";
import type { Payers } from "../providers/payers.ts";
import type { Store } from "../store/store.ts";
import type { Keys } from "../text/keys.ts";
import type { BackgroundTasks } from "./background-tasks.ts";
import type { ChatNotice } from "./notifications/notice.ts";

/** The dependencies of triggers, curators, notifications, budgets and self-driving. */
export interface AutomationDeps {
  store: Store;
  log: Logger;
  keys: Keys;
  catalog: Catalog;
  payers: Pick<Payers, "wouldPlanCover">;
  engine: Pick<Engine, "send" | "chats" | "approvals">;
  worktrees: Pick<Worktrees, "applyDefault">;
  /** Erases a chat that is in the trash. */
  eraseChat(id: string): Promise<unknown>;
  control: ChatControl;
  coordinator: Coordinator;
  tasks: BackgroundTasks;
}

/** What triggers, curators and notifications share besides. */
export interface AutomationContext extends AutomationDeps {
  /** It is null in a command that works in process, where nothing happens unless it is asked for. */
  startedAt: string | null;
  notify(notification: Notification): Promise<void>;
  /** Notifies unless someone is looking at the chat. It is absent until the automation has started. */
  notifyChat?(notice: ChatNotice): void;
}
