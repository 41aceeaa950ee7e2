import type { CompiledQuery } from "kysely";
import pg from "pg";
import { SerialQueue } from "../../base/serial-queue.ts";
import { limits } from "../../chat/limits.ts";
import { connectionConfig } from "./database.ts";

const channel = "throughline";

/**
 * A server's one standing connection, for signals and for renewing its leases. Neither can wait behind other work, and
 * a renewal that gets through shows that signals do too.
 */
export class SignalConnection {
  private client: pg.Client | null = null;
  private readonly uses = new SerialQueue();
  private readonly unsent = new Set<string>();
  private ownProcess = 0;
  private isClosed = false;

  constructor(
    private readonly url: string,
    private readonly answerMs: number,
    private readonly onSignal: (signal: string) => void,
    /** It is called on each new connection: what was sent while there was none is lost. */
    private readonly onConnect: () => void,
  ) {}

  /** Connects first if it has to. */
  query<Row>({ sql, parameters }: CompiledQuery<Row>): Promise<Row[]> {
    return this.uses.run(async () => {
      try {
        return (await (this.client ?? (await this.connect())).query(sql, [...parameters])).rows;
      } catch (error) {
        this.hangUp();
        throw error;
      }
    });
  }

  /** Sends soon, and once however often it is asked until then. */
  send(signal: string): void {
    if (this.unsent.size === 0) setImmediate(() => this.flush());
    if (this.unsent.size < limits.unsentSignals) this.unsent.add(signal);
  }

  async close(): Promise<void> {
    await this.flush();
    this.isClosed = true;
    await this.uses.run(async () => this.hangUp());
  }

  private flush(): Promise<unknown> {
    return this.uses.run(async () => {
      const signals = [...this.unsent];
      this.unsent.clear();
      // With no connection, signals are dropped. The next connection announces that loss to all.
      if (signals.length === 0) return;
      const notify = "select pg_notify($1, signal) from unnest($2::text[]) as signal";
      await this.client?.query(notify, [channel, signals]).catch(() => this.hangUp());
    });
  }

  private async connect(): Promise<pg.Client> {
    if (this.isClosed) throw new Error("The line is closed.");
    const timeouts = { query_timeout: this.answerMs, connectionTimeoutMillis: this.answerMs };
    const client = new pg.Client({ ...connectionConfig(this.url), ...timeouts });
    this.client = client;
    client.on("error", () => this.client === client && this.hangUp());
    client.on(
      "notification",
      ({ processId, payload }) => processId !== this.ownProcess && this.onSignal(payload ?? ""),
    );
    await client.connect();
    this.ownProcess = (await client.query("select pg_backend_pid() as id")).rows[0].id;
    await client.query(`listen ${channel}`);
    this.onConnect();
    return client;
  }

  private hangUp(): void {
    this.client?.end().catch(() => {});
    this.client = null;
  }
}
