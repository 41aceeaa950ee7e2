import type { Access } from "../../access/access.ts";
import { digest } from "../../base/digest.ts";
import type { Chat } from "../../chat/chat.ts";
import { limits } from "../../chat/limits.ts";
import type { Model } from "../../chat/model.ts";
import { Problem } from "../../chat/problem.ts";
import { problemOfStore } from "../../store/trouble.ts";
import type { LibraryDeps } from "../deps.ts";
import { streamOf } from "../stream.ts";
import { whenAborted } from "../turn-options.ts";
import { type Call, readCall } from "./call.ts";
import type { Placement } from "./conversation.ts";
import { type Hosts, retell, reusedKey } from "./hosts.ts";
import type { Conversations, HostCall, HostEvent } from "./types.ts";

/** Gives a call's events from the first, until it ends or the signal aborts. */
export type HostEvents = (signal: AbortSignal) => AsyncIterable<HostEvent>;

/** One caller's conversations. A call outlasts its connection, and its idempotency key names it. */
export interface ServedConversations extends Omit<Conversations, "stream"> {
  /** Lists the models that can answer a host. */
  models(): Model[];
  start(call: Omit<HostCall, "signal" | "onApproval"> & { idempotencyKey: string }): Promise<HostEvents>;
  /** Never starts a turn, and so rejects as `gone` if the call broke off. */
  resume(key: string, idempotencyKey: string): Promise<HostEvents>;
  stop(key: string, idempotencyKey: string): void;
}

interface ServedDeps extends LibraryDeps {
  hosts: Hosts;
  anywhere: Placement;
  whileOpen<T>(work: () => Promise<T>): Promise<T>;
}

/** Holds the calls of hosts in other processes, while they run and for as long as one may reconnect. */
export class ServedCalls {
  private readonly calls = new Map<string, ServedCall>();

  constructor(private readonly deps: ServedDeps) {}

  of(access: Access): ServedConversations {
    const { hosts, catalog, whileOpen } = this.deps;
    // Each API token has keys of its own. The server's token shares those of a program that embeds the library.
    const own = (key: string): string => (access.holder ? JSON.stringify([access.holder.token.id, key]) : key);
    // The owner may have moved the chat to a project that the token does not see.
    const chatOf = async (key: string): Promise<Chat | null> => {
      const chat = await whileOpen(() => hosts.chatOf(own(key)));
      return chat && access.requireChat(chat.id);
    };
    return {
      chatOf,
      models: () => catalog.usableModels().filter(({ id }) => catalog.find(id).runtime.capabilities.embedding),
      start: async (call) => {
        if (call.builtInTools && access.isLimited) {
          const detail = "A limited token cannot give the agent its built-in tools.";
          throw new Problem("forbidden", detail, "Leave builtInTools out, or use a token with wider reach.");
        }
        if (call.projectId !== undefined) access.requireProject(call.projectId);
        await chatOf(call.key);
        return this.start(access, { ...call, key: own(call.key) }).events;
      },
      resume: (key, idempotencyKey) => chatOf(key).then(() => this.resume(own(key), idempotencyKey)),
      stop: (key, idempotencyKey) => this.calls.get(digest(own(key), idempotencyKey))?.stopping.abort(),
      async record(key, change) {
        await chatOf(key);
        const parent = "from" in change && change.from ? { from: own(change.from) } : {};
        await whileOpen(() => hosts.record(own(key), { ...change, ...parent }));
      },
      close: (key) => chatOf(key).then(() => whileOpen(() => hosts.close(own(key)))),
    };
  }

  private start(access: Access, given: HostCall): ServedCall {
    const { hosts, whileOpen } = this.deps;
    const call = readCall(given);
    const name = digest(given.key, given.idempotencyKey);
    const twin = this.calls.get(name);
    if (twin?.isRunning && twin.requestDigest === call.requestDigest) return twin;
    if (twin?.isRunning) throw reusedKey();
    // A host that was killed and started again must not wait behind the call that it left.
    for (const other of this.calls.values()) if (other.key === call.key && other.isAbandoned) other.stopping.abort();

    const answer: Answer = (stopped, emit) => {
      // The host answers through the route for approvals, as any client does.
      const onApproval: Call["onApproval"] = (request, approvalId) =>
        new Promise(() => emit({ type: "approval", approvalId, request }));
      const signal = access.whileValid(stopped);
      return whileOpen(() => hosts.answer({ ...call, signal, onApproval }, emit, this.placementOf(access))).then(
        (reply) => emit({ type: "reply", reply }),
        (error) => emit(this.eventOf(error, signal)),
      );
    };
    return this.hold(name, call, answer);
  }

  /** This is apart from `start`, whose closures would keep the whole history in memory for as long as this one lives. */
  private hold(name: string, call: Call, answer: Answer): ServedCall {
    const served = new ServedCall(call, answer, () => this.calls.get(name) === served && this.calls.delete(name));
    this.calls.set(name, served);
    return served;
  }

  private async resume(key: string, idempotencyKey: string): Promise<HostEvents> {
    const held = this.calls.get(digest(key, idempotencyKey));
    if (held) return held.events;
    const reply = await this.deps.hosts.storedReply(key, idempotencyKey);
    if (!reply) throw new Problem("gone", "The call is not running here, and left no whole reply.", "Send it again.");
    return () => streamOf<void, HostEvent>(async (emit) => emit({ type: "reply", reply: retell(reply, emit) }));
  }

  private placementOf(access: Access): Placement {
    const { projectIds } = access;
    if (projectIds === null) return this.deps.anywhere;
    return {
      sees: (projectId) => access.sees(projectId),
      async defaultProjectId() {
        if (projectIds.length === 1 && projectIds[0]) return projectIds[0];
        throw new Problem("invalid", "This token sees only some projects.", "Name one of them as projectId.");
      },
    };
  }

  private eventOf(error: unknown, signal: AbortSignal): HostEvent {
    const stopped = signal.aborted && new Problem("gone", "The call was stopped before it began.", "Send it again.");
    const known = error instanceof Problem ? error : stopped || problemOfStore(error);
    if (!known) this.deps.log.error({ err: error }, "a host's call failed");
    const { kind, detail, remedy } =
      known || new Problem("internal", "Throughline met a fault of its own.", "Try again, and see the server's log.");
    return { type: "problem", kind, detail, remedy };
  }
}

type Answer = (stopped: AbortSignal, emit: (event: HostEvent) => void) => Promise<void>;

/** A call is stopped and forgotten once nobody has followed it for a while. */
class ServedCall {
  readonly key: string;
  readonly requestDigest: string;
  readonly stopping = new AbortController();
  isRunning = true;
  private readonly stream: AsyncIterable<HostEvent>;
  private readonly expiry: NodeJS.Timeout;
  private followers = 0;
  private wasFollowed = false;

  constructor(call: Call, answer: Answer, forget: () => void) {
    this.key = call.key;
    this.requestDigest = call.requestDigest;
    this.expiry = setTimeout(() => {
      if (this.followers > 0) return;
      if (this.isRunning) this.stopping.abort();
      else forget();
    }, limits.hostReconnectMs).unref();
    this.stream = this.run(answer);
  }

  get isAbandoned(): boolean {
    return this.wasFollowed && this.followers === 0;
  }

  readonly events: HostEvents = (signal) => this.follow(signal);

  private run(answer: Answer): AsyncIterable<HostEvent> {
    return streamOf<void, HostEvent>(async (emit) => {
      await answer(this.stopping.signal, emit);
      this.isRunning = false;
      this.expiry.refresh();
    });
  }

  private async *follow(left: AbortSignal): AsyncGenerator<HostEvent> {
    const leave = (): void => {
      this.followers--;
      this.expiry.refresh();
    };
    this.followers++;
    this.wasFollowed = true;
    // The loop would learn of a lost connection only with the next event.
    const stopListening = whenAborted(left, leave);
    try {
      for await (const event of this.stream) {
        if (left.aborted) return;
        yield event;
      }
    } finally {
      stopListening();
      if (!left.aborted) leave();
    }
  }
}
