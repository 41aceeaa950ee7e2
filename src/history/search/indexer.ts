import { limits } from "../../chat/limits.ts";
import { hasEnded } from "../../chat/turn.ts";
import { hasQueued, indexQueued, type Searchable } from "../../store/history/search.ts";
import type { Database } from "../../store/schema/tables.ts";
import type { HistoryDeps } from "../deps.ts";
import type { WorkThrottle } from "../work-throttle.ts";
import { searchedText, spaceWords } from "./words.ts";

const most = { documents: limits.indexedTogether, chars: limits.sliceChars };

/** Keeps the index level with the log, off the path of any turn. The queue is stored, so a crash loses nothing. */
export class Indexer {
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<void> = Promise.resolve();
  private readonly unsubscribe: () => void;

  constructor(
    private readonly deps: HistoryDeps,
    private readonly throttle: WorkThrottle,
  ) {
    this.unsubscribe = deps.store.subscribe(null, (event) => {
      if (event.type === "turn" && hasEnded(event.turn)) this.schedule();
    });
    this.schedule();
  }

  /** Indexes all that is queued, and calls `pause` between pieces. */
  async catchUp(pause: () => Promise<void>): Promise<void> {
    while (await hasQueued(this.deps.store.db, 1)) await this.indexSome().then(pause);
  }

  /** Each transaction adds a segment that the index must merge later, so an import leaves a small rest for the next. */
  async catchUpIfFar(pause: () => Promise<void>): Promise<void> {
    while (await hasQueued(this.deps.store.db, limits.indexedTogether)) await this.indexSome().then(pause);
  }

  async close(): Promise<void> {
    this.unsubscribe();
    clearTimeout(this.timer);
    await this.running;
  }

  private indexSome(): Promise<boolean> {
    return this.deps.store.write(({ db }) => indexQueued(db, most, (each) => wordsOf(this.deps.keys.blankAll(each))), {
      area: "search",
    });
  }

  private schedule(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.running = this.running
        .then(() => this.catchUp(this.throttle.until()))
        .catch((err) => {
          if (!this.throttle.isClosed) this.deps.log.error({ err }, "could not index new messages");
        });
    }, limits.indexDelayMs).unref();
  }
}

/** Indexes everything at once, for a database that no server uses yet. */
export async function indexAll(db: Database): Promise<void> {
  while (await indexQueued(db, most, wordsOf));
}

function wordsOf(searchable: Searchable): string {
  return spaceWords(searchedText(searchable)?.text ?? "");
}
