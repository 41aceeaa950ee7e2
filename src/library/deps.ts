import type { Logger } from "../base/logger.ts";
import type { SignalBus } from "../cluster/coordinator.ts";
import type { ChatControl, Engine } from "../engine/index.ts";
import type { Catalog } from "../providers/catalog.ts";
import type { Store } from "../store/store.ts";

/** The dependencies of the library's own calls. */
export interface LibraryDeps {
  store: Store;
  log: Logger;
  catalog: Catalog;
  engine: Pick<Engine, "send" | "chats" | "turns" | "approvals">;
  control: ChatControl;
  coordinator: SignalBus;
}
