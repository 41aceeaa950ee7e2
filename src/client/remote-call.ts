import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { sha256 } from "../base/digest.ts";
import { messageOf } from "../base/errors.ts";
import type { ApprovalAnswer } from "../chat/approval.ts";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import type { HostCall, HostEvent, HostReply } from "../library/host/types.ts";
import type { Emit } from "../library/stream.ts";
import type { TurnEvent } from "../library/turn-events.ts";
import { accepted, type Client, unwrap } from "../server/client.ts";

type LastEvent = Extract<HostEvent, { type: "reply" | "problem" }>;

/** One call to a server, over as many connections as it takes. Once the server has it, it is never sent again. */
export class RemoteCall {
  private readonly header: { "idempotency-key": string };
  private readonly givingUp = new AbortController();
  private readonly asked = new Set<string>();
  private isAccepted = false;
  /** How much has been emitted, in characters and tool calls. Each connection starts from the first event. */
  private told = 0;
  /** When the connection broke, if none has been made since. */
  private lostAt: number | undefined;

  constructor(
    private readonly api: () => Promise<Client>,
    private readonly call: HostCall,
    private readonly emit: Emit,
  ) {
    // Any string may be a key, but not any may be a header.
    this.header = { "idempotency-key": sha256(call.idempotencyKey ?? randomUUID()) };
  }

  async run(): Promise<HostReply> {
    const { signal } = this.call;
    signal?.throwIfAborted();
    // A server that is not there at all is an error at once.
    const first = await this.api();
    let stopping: NodeJS.Timeout | undefined;
    const stop = (): void => {
      if (this.isAccepted) this.stop();
      stopping = setTimeout(() => this.givingUp.abort(), limits.hostStopMs);
    };
    signal?.throwIfAborted();
    signal?.addEventListener("abort", stop);
    try {
      const last = await this.followToEnd(first);
      if (last.type === "reply") return last.reply;
      throw new Problem(last.kind, last.detail, last.remedy);
    } catch (error) {
      throw signal?.aborted ? signal.reason : error;
    } finally {
      signal?.removeEventListener("abort", stop);
      clearTimeout(stopping);
    }
  }

  private async followToEnd(first: Client): Promise<LastEvent> {
    for (let tries = 0; ; tries++) {
      try {
        const last = await this.follow(tries === 0 ? first : await this.api());
        if (last) return last;
      } catch (error) {
        if (error instanceof Problem && error.kind === "gone") throw this.lost();
        const isTransient = error instanceof Problem && error.kind === "unavailable";
        if (!isTransient || (!this.isAccepted && tries >= limits.hostResends)) throw error;
      }
      this.lostAt ??= Date.now();
      if (Date.now() - this.lostAt > limits.hostReconnectMs) throw this.lost();
      await delay(limits.hostReconnectPauseMs, null, { signal: this.call.signal });
    }
  }

  /** Returns the call's last event, or null if the connection ended before it. */
  private async follow(api: Client): Promise<LastEvent | null> {
    const silent = new AbortController();
    const silence = setTimeout(() => silent.abort(), limits.silentStreamMs);
    const onComment = (): unknown => silence.refresh();
    try {
      const { body } = await accepted(this.request(api, AbortSignal.any([silent.signal, this.givingUp.signal])));
      this.isAccepted = true;
      this.lostAt = undefined;
      if (this.call.signal?.aborted) this.stop();
      const text = body?.pipeThrough(new TextDecoderStream());
      let position = 0;
      for await (const { data } of text?.pipeThrough(new EventSourceParserStream({ onComment })) ?? []) {
        onComment();
        const event: HostEvent = JSON.parse(data);
        if (event.type === "reply" || event.type === "problem") return event;
        if (event.type === "approval") void this.answer(event);
        else position = this.emitIfNew(event, position);
      }
    } catch (error) {
      // Fetch reports a connection that broke off as a TypeError.
      if (!silent.signal.aborted && !(error instanceof TypeError && this.isAccepted)) throw error;
    } finally {
      clearTimeout(silence);
    }
    return null;
  }

  private request(
    { conversations }: Client,
    signal: AbortSignal,
  ): Promise<Pick<Response, "ok" | "status" | "text" | "body">> {
    const { header } = this;
    const { signal: _, onApproval, idempotencyKey, ...fields } = this.call;
    if (this.isAccepted) return conversations.resume.$post({ header, json: { key: fields.key } }, { init: { signal } });
    const json = { ...fields, messages: withBase64(fields.messages) } as Parameters<
      typeof conversations.stream.$post
    >[0]["json"];
    return conversations.stream.$post({ header, json }, { init: { signal } });
  }

  /** Returns the position after the event. A stored reply comes in whole blocks, so an event may be partly new. */
  private emitIfNew(event: TurnEvent, position: number): number {
    const end = position + ("text" in event ? event.text.length : 1);
    if (end <= this.told) return end;
    this.emit("text" in event ? { ...event, text: event.text.slice(this.told - position) } : event);
    this.told = end;
    return end;
  }

  /** Never rejects. Where no answer arrives, the request still waits in the web app. */
  private async answer({ approvalId: id, request }: Extract<HostEvent, { type: "approval" }>): Promise<void> {
    if (this.asked.has(id)) return;
    this.asked.add(id);
    const send = async (json: ApprovalAnswer): Promise<unknown> =>
      unwrap((await this.api()).approvals[":id"].$post({ param: { id }, json }));
    try {
      if (!this.call.onApproval) throw new Error("Nobody is there to approve it.");
      await send(await this.call.onApproval(request, id));
    } catch (error) {
      await send({ decision: "deny", reason: messageOf(error) }).catch(() => {});
    }
  }

  /** If this does not arrive, the server stops the call a while after the connection has ended. */
  private stop(): void {
    const request = { header: this.header, json: { key: this.call.key } };
    this.api()
      .then(({ conversations }) => conversations.stop.$post(request))
      .catch(() => {});
  }

  private lost(): Problem {
    const detail = "Connection lost: Throughline stopped or went out of reach in the middle of the reply.";
    return new Problem("unavailable", detail, "Send the same messages again: the prompt is stored only once.");
  }
}

/** Whatever else is malformed passes, for the server to name. */
function withBase64(value: unknown): unknown {
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.length).toString("base64");
  if (Array.isArray(value)) return value.map(withBase64);
  if (typeof value !== "object" || value === null) return value;
  if ("data" in value) return { ...value, data: withBase64(value.data) };
  return "content" in value ? { ...value, content: withBase64(value.content) } : value;
}
