import type { Counts } from "../../chat/import.ts";

type Kind = Exclude<keyof Counts, "tokens">;

/**
 * What a session's records hold, on all branches. A prompt is a message that the user sent to the model, and a reply is
 * a text of the model's that is not blank. Whatever is noted twice under one id counts once.
 */
export class Tally {
  private readonly ids: Record<Kind, Set<unknown>> = {
    prompts: new Set(),
    replies: new Set(),
    calls: new Set(),
    results: new Set(),
  };
  /** The tokens of each request: its input, cached or not, and its output. */
  readonly requests = new Map<unknown, number>();

  note(kind: Kind, id: unknown = Symbol()): void {
    this.ids[kind].add(id);
  }

  /** Where records repeat the usage of a request, the largest counts. */
  noteRequest(tokens: number, id: unknown = Symbol()): void {
    this.requests.set(id, Math.max(tokens, this.requests.get(id) ?? 0));
  }

  get counts(): Counts {
    const { prompts, replies, calls, results } = this.ids;
    const tokens = [...this.requests.values()].reduce((sum, each) => sum + each, 0);
    return { prompts: prompts.size, replies: replies.size, calls: calls.size, results: results.size, tokens };
  }
}
