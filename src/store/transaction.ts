import type { StoredEvent } from "../chat/event.ts";
import type { Project } from "../chat/project.ts";
import type { Database } from "./schema/tables.ts";

export interface Transaction {
  db: Database;
  /** Stores an event now, and publishes it if the transaction commits. */
  emit(chatId: string, event: StoredEvent): Promise<void>;
  /** Publishes a changed project, or with null a deleted one, if the transaction commits. */
  announceProject: ProjectListener;
}

export type ProjectListener = (id: string, project: Project | null) => void;
