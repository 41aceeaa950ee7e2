import { createParser } from "eventsource-parser";
import { isWebPage, jsonOf, statusOf, wordsOf } from "../error-words.ts";
import type { ChunkReader } from "./chunks.ts";

/** Rewrites a successful answer as OpenAI's stream, whatever it came as. */
export function inStandardForm(response: Response, reader: ChunkReader): Response {
  if (!response.ok || !response.body) return response;
  const body = response.body.pipeThrough(rewriter(reader));
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

function rewriter(reader: ChunkReader): TransformStream<Uint8Array, Uint8Array> {
  const decoder = new TextDecoder();
  let frames = "";
  /** This holds the body for as long as it does not look like a stream of events. */
  let whole: string | undefined = "";
  let isAtEnd = false;

  const send = (chunk: object): void => {
    frames += `data: ${JSON.stringify(chunk)}\n\n`;
  };
  // The package drops the fields that it does not know, and `param` takes the body through for its codes.
  const sendError = (body: unknown, status = statusOf(body)): void =>
    send({ error: { message: wordsOf(body), code: status, param: body } });
  const read = (value: unknown): void => {
    const error = errorIn(value);
    if (error) sendError(error);
    else send(reader.read(value));
  };

  const parser = createParser({
    onEvent({ event, data }) {
      const value = jsonOf(data);
      if (event === "error") sendError(value ?? data);
      else if (data.trim() === "[DONE]") send(reader.end());
      else if (value !== undefined) read(value);
      // Half a chunk at the very end is a stream that was cut, and its missing finish reason says so.
      else if (data.trim() && !isAtEnd) frames += `data: ${data.replaceAll("\n", " ")}\n\n`;
    },
    onError({ field, value, line = "" }) {
      // Older builds of llama.cpp send an error in a field of that name, and some proxies as a bare line of JSON.
      const error = field === "error" ? (jsonOf(value ?? "") ?? value) : errorIn(jsonOf(line));
      if (error) sendError(error);
    },
  });

  function readWhole(body: string): void {
    const value = jsonOf(body);
    // LM Studio answers a wrong path with a 200, and no second try mends that.
    if (isWebPage(body) || /"Unexpected endpoint/.test(body)) sendError(`${wordsOf(body)} ${checkUrl}`, 404);
    else if (Object(value).choices?.length > 0) {
      read(value);
      send(reader.end());
    } else if (value !== undefined) sendError(value);
  }

  function pass(controller: TransformStreamDefaultController<Uint8Array>): void {
    if (frames) controller.enqueue(Buffer.from(frames));
    frames = "";
  }

  return new TransformStream({
    transform(bytes, controller) {
      const text = (whole ?? "") + decoder.decode(bytes, { stream: true });
      if (whole !== undefined) whole = /^\s*([<{[]|$)/.test(text) ? text : undefined;
      if (whole === undefined) parser.feed(text);
      pass(controller);
    },
    flush(controller) {
      isAtEnd = true;
      // The last event may lack its blank line.
      if (whole === undefined) parser.feed("\n\n");
      else readWhole(whole);
      pass(controller);
    },
  });
}

const checkUrl = "(Check the provider's base URL, which mostly ends in /v1.)";

/** An error is a field of the chunk or of its choice, or the whole chunk. */
function errorIn(value: unknown): unknown {
  const { error, choices, object, type } = Object(value);
  if (Object.keys(error ?? {}).length > 0 || object === "error" || type === "error") return value;
  return choices?.[0]?.error;
}
