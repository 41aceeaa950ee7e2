import { EventSourceParserStream } from "eventsource-parser/stream";
import type { ChatEvent } from "../chat/event.ts";
import { accepted, type Client } from "../server/client.ts";

/** Returns a chat's events, until the connection ends. */
export async function* eventsOf(
  api: Client,
  id: string,
  after: number,
  signal?: AbortSignal,
): AsyncGenerator<ChatEvent> {
  const { body } = await accepted(
    api.chats[":id"].events.$get({ param: { id }, query: { after: String(after) }, header: {} }, { init: { signal } }),
  );
  try {
    const messages = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()) ?? [];
    for await (const { data } of messages) yield JSON.parse(data);
  } catch (error) {
    // Fetch reports a connection that broke off as a TypeError.
    if (!(error instanceof TypeError)) throw error;
  }
}
