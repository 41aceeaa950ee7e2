import { firstCodePoints } from "./conversation.ts";
import type { DetailedReply, RecordedRequest, Reply, Script } from "./types.ts";

const ECHOED_CODE_POINTS = 200;

/** Chooses each reply: from the queue, else from the newest script that has one, else the default. */
export class Replies {
  readonly #queue: Reply[] = [];
  readonly #scripts: Script[] = [];

  enqueue(replies: Reply[]): void {
    this.#queue.push(...replies);
  }

  use(script: Script): void {
    this.#scripts.push(script);
  }

  async to(request: RecordedRequest): Promise<DetailedReply> {
    let reply = this.#queue.shift();
    for (const script of this.#scripts.toReversed()) reply ??= await script(request);
    reply ??=
      request.toolResults.length > 0 ? "Done." : `You said: ${firstCodePoints(request.prompt, ECHOED_CODE_POINTS)}`;
    return typeof reply === "string" ? { text: reply } : reply;
  }
}
