import deferred from "p-defer";
import type { Logger } from "../base/logger.ts";
import { Problem, shuttingDown } from "../chat/problem.ts";
import { SignalConnection } from "../store/postgres/signal-connection.ts";
import { isTransient } from "../store/trouble.ts";
import type { Signal, Topic } from "./coordinator.ts";

type Listener = (detail: string) => unknown;

/** Carries signals between servers, and hands them to whoever listens here. */
export class Signals {
  readonly connection: SignalConnection;
  private readonly listeners = new Map<string, Set<Listener>>();
  private isClosed = false;

  constructor(
    url: string,
    answerMs: number,
    private readonly log: Logger,
  ) {
    const onSignal = (text: string): void => {
      const [topic = "", detail] = text.split(/ (.*)/s);
      this.notifyLocal(topic as Topic, detail);
    };
    this.connection = new SignalConnection(url, answerMs, onSignal, () => this.notifyAll("gap"));
  }

  send(signal: Signal | "gap", detail = ""): void {
    this.connection.send(`${signal} ${detail}`);
  }

  /** Notifies this server's listeners. */
  notifyLocal(topic: Topic, detail = ""): void {
    if (this.isClosed) return;
    for (const listener of [...(this.listeners.get(topic) ?? [])]) this.unawaited(async () => listener(detail));
  }

  /** Notifies this server's listeners and the others'. */
  notifyAll(topic: Signal | "gap", detail = ""): void {
    this.send(topic, detail);
    this.notifyLocal(topic, detail);
  }

  listen(topics: readonly Topic[], listener: Listener): () => void {
    for (const topic of topics) this.listeners.set(topic, (this.listeners.get(topic) ?? new Set()).add(listener));
    return () => {
      for (const topic of topics) this.listeners.get(topic)?.delete(listener);
    };
  }

  /** Tries until there is a result, each time that one of the topics comes up. */
  async until<T>(topics: readonly Topic[], attempt: () => Promise<T | undefined>): Promise<T> {
    let next = deferred<void>();
    const stop = this.listen([...topics, "round"], () => next.resolve());
    try {
      for (; !this.isClosed; await next.promise) {
        next = deferred<void>();
        const result = await attempt();
        if (result !== undefined) return result;
      }
      throw shuttingDown();
    } finally {
      stop();
    }
  }

  coalesce(work: () => Promise<void>): () => void {
    let state: "idle" | "working" | "due" = "idle";
    const run = (): void => {
      if (this.isClosed) return;
      const wasIdle = state === "idle";
      state = wasIdle ? "working" : "due";
      if (!wasIdle) return;
      this.unawaited(() =>
        work().finally(() => {
          const isDue = state === "due";
          state = "idle";
          if (isDue) run();
        }),
      );
    };
    return run;
  }

  /** What fails for want of the database is done again in a later round. */
  unawaited(work: () => Promise<unknown>): void {
    work().catch((err) => {
      const isExpected = this.isClosed || isTransient(err) || (err instanceof Problem && err.kind !== "internal");
      if (!isExpected) this.log.error({ err }, "work among the servers failed");
    });
  }

  close(): Promise<void> {
    // Ends the waits.
    this.notifyLocal("round");
    this.isClosed = true;
    return this.connection.close();
  }
}
