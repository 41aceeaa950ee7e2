import { homedir } from "node:os";
import { limits } from "../../chat/limits.ts";
import { hasEnded } from "../../chat/turn.ts";
import { saveFileChanges } from "../../store/history/file-changes.ts";
import { finishJobs, hasJobs, type Lane, readJobs } from "../../store/history/search-queue.ts";
import type { Database } from "../../store/schema/tables.ts";
import { Keys } from "../../text/keys.ts";
import type { HistoryDeps } from "../deps.ts";
import type { WorkThrottle } from "../work-throttle.ts";
import { fileChangesIn } from "./changed-files.ts";
import { searchedText } from "./searched-text.ts";
import { filterTagsOf, signTagsOf } from "./tags.ts";
import { spaceWords } from "./words.ts";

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

  /** Indexes all that is new, and calls `pause` between pieces. */
  async catchUp(pause: () => Promise<void>): Promise<void> {
    while (await hasJobs(this.deps.store.db, "new")) await this.indexSome("new").then(pause);
  }

  /** Each transaction adds a segment that the index must merge later, so an import leaves a small rest for the next. */
  async catchUpIfFar(pause: () => Promise<void>): Promise<void> {
    while (await hasJobs(this.deps.store.db, "new", limits.indexedTogether)) await this.indexSome("new").then(pause);
  }

  async close(): Promise<void> {
    this.unsubscribe();
    clearTimeout(this.timer);
    await this.running;
  }

  private indexSome(lane: Lane): Promise<boolean> {
    const { store, keys, home } = this.deps;
    return store.write(({ db }) => indexSome(db, lane, keys, home), { area: "search" });
  }

  /** No search waits for what an earlier release indexed, since the old documents serve until they are replaced. */
  private async workOff(pause: () => Promise<void>): Promise<void> {
    await this.catchUp(pause);
    while (await hasJobs(this.deps.store.db, "backlog")) {
      await this.indexSome("backlog").then(pause);
      await this.catchUp(pause);
    }
  }

  private schedule(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.running = this.running
        .then(() => this.workOff(this.throttle.until()))
        .catch((err) => {
          if (!this.throttle.isClosed) this.deps.log.error({ err }, "could not index new messages");
        });
    }, limits.indexDelayMs).unref();
  }
}

/** Indexes everything at once, for a database that no server uses yet. */
export async function indexAll(db: Database): Promise<void> {
  const keys = new Keys([]);
  for (const lane of ["new", "backlog"] as const) while (await indexSome(db, lane, keys, homedir()));
}

/** Returns false if nothing was waiting. */
async function indexSome(db: Database, lane: Lane, keys: Keys, home: string): Promise<boolean> {
  const jobs = await readJobs(db, lane, { jobs: limits.indexedTogether, bytes: limits.indexedBytes });
  const done = jobs.map((job) => {
    const searched = searchedText(job, keys);
    const words = spaceWords(searched?.text ?? "");
    const tags = [...signTagsOf(words), ...filterTagsOf(job)];
    return { job, words: words && `${words} ${tags.join(" ")}`, excerpt: searched?.excerpt };
  });
  await finishJobs(db, done);
  await saveFileChanges(db, keys.redactAll(await fileChangesIn(db, jobs, home)));
  return jobs.length > 0;
}
