import { EventSourceParserStream } from "eventsource-parser/stream";
import type { ChatEvent } from "../chat/event.ts";
import { accepted, type Client } from "../server/client.ts";

/** Returns a chat's events, until the connection ends or has been silent for `silentMs`. */
export async function* eventsOf(
  api: Client,
  id: string,
  after: number,
  { signal, silentMs }: { signal?: AbortSignal; silentMs?: number } = {},
): AsyncGenerator<ChatEvent> {
  const { body } = await accepted(
    api.chats[":id"].events.$get({ param: { id }, query: { after: String(after) }, header: {} }, { init: { signal } }),
  );
  const silent = new AbortController();
  const silence = silentMs === undefined ? undefined : setTimeout(() => silent.abort(), silentMs);
  const onComment = (): unknown => silence?.refresh();
  try {
    const text = body?.pipeThrough(new TextDecoderStream(), { signal: silent.signal });
    for await (const { data } of text?.pipeThrough(new EventSourceParserStream({ onComment })) ?? []) {
      onComment();
      yield JSON.parse(data);
    }
  } catch (error) {
    // Fetch reports a connection that broke off as a TypeError.
    if (!silent.signal.aborted && !(error instanceof TypeError)) throw error;
  } finally {
    clearTimeout(silence);
  }
}
