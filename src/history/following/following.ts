import { randomUUID } from "node:crypto";
import { type Following, FollowingChange } from "../../chat/import.ts";
import { limits } from "../../chat/limits.ts";
import { parse } from "../../chat/problem.ts";
import { findFollowingImport, readFaults } from "../../store/history/followed.ts";
import { insertImport, updateImport } from "../../store/history/imports.ts";
import { now } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { HistoryDeps } from "../deps.ts";
import { usualPaths } from "../importing/find-files.ts";
import type { Indexer } from "../search/indexer.ts";
import type { WorkThrottle } from "../work-throttle.ts";
import { Follower } from "./follower.ts";

/** Switches following on and off, for all servers. Each of them follows the usual folders of its own machine. */
export class FollowingSwitch {
  private follower: Follower | undefined;
  private phase: "idle" | "watching" | "closed" = "idle";
  private applying: Promise<void> = Promise.resolve();

  constructor(
    private readonly deps: HistoryDeps,
    private readonly throttle: WorkThrottle,
    private readonly indexer: Indexer,
  ) {
    deps.coordinator.listen(["following", "gap"], () => this.apply());
  }

  async get(): Promise<Following> {
    const { store, serverId, home, env } = this.deps;
    const importId = (await findFollowingImport(store.db)) ?? null;
    const unwatched = [...(this.follower?.faults ?? [])].map(([file, reason]) => ({ file, reason }));
    return {
      enabled: importId !== null,
      importId,
      paths: usualPaths(home, env),
      waiting: this.follower?.waiting ?? 0,
      failed: importId ? [...unwatched, ...(await readFaults(store.db, serverId, limits.pageItems))] : [],
    };
  }

  async set(change: FollowingChange): Promise<Following> {
    const { enabled } = parse(FollowingChange, change);
    const { store, coordinator, home, env } = this.deps;
    const save = async ({ db }: Transaction): Promise<void> => {
      const id = await findFollowingImport(db);
      if (enabled && !id) await insertImport(db, randomUUID(), usualPaths(home, env), "following");
      if (!enabled && id) await updateImport(db, id, { status: "done", endedAt: now() });
    };
    await store.write(save, { area: "imports", durable: true });
    coordinator.signal("following");
    await this.apply();
    return this.get();
  }

  /** A short-lived command never calls this, and so reads only the files of a chat that it sends to. */
  watch(): Promise<void> {
    if (this.phase !== "idle") return this.applying;
    this.phase = "watching";
    this.applying = this.applying.then(() => this.follower?.watch());
    return this.applying;
  }

  sendAfterReading<Sent>(chatId: string, send: () => Promise<Sent>): Promise<Sent> {
    const first = (): Promise<Sent> => this.throttle.duringSend(send);
    return this.follower ? this.follower.sendAfterReading(chatId, first) : first();
  }

  /** Starts or stops this server's follower, as the database says. */
  apply(): Promise<void> {
    const applied = this.applying.then(async () => {
      const id = this.phase === "closed" ? undefined : await findFollowingImport(this.deps.store.db);
      const old = this.follower;
      if (id === old?.importId) return;
      this.follower = undefined;
      await old?.stop();
      if (this.phase === "closed") return;
      if (!id) return old?.marks.clear({ all: true });
      this.follower = new Follower(this.deps, this.throttle, this.indexer, id);
      if (this.phase === "watching") await this.follower.watch();
    });
    this.applying = applied.catch(() => {});
    return applied;
  }

  close(): Promise<void> {
    this.phase = "closed";
    return this.apply();
  }
}
