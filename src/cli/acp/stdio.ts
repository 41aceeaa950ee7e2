import { Writable } from "node:stream";
import { type AnyMessage, methods, ndJsonStream, RequestError, type Stream } from "@agentclientprotocol/sdk";
import { Notifier } from "../../base/notifier.ts";
import { limits } from "../../chat/limits.ts";

const newline = 0x0a;

/** Gives the protocol's stream over stdio. */
export function stdioStream(): Stream {
  const input = ReadableStream.from(linesOf(process.stdin));
  const options = { maxMessageBytes: limits.editorMessageBytes };
  return answeringToTheEnd(ndJsonStream(Writable.toWeb(process.stdout), input, options));
}

/** Holds back the end of the input until each request has its answer. A prompt is not waited for: its turn goes on. */
function answeringToTheEnd({ readable, writable }: Stream): Stream {
  const unanswered = new Set<unknown>();
  const answered = new Notifier();
  const writer = writable.getWriter();
  const noteRequests = new TransformStream<AnyMessage, AnyMessage>({
    transform(message, controller) {
      const { jsonrpc, id, method } = Object(message);
      const isRequest = jsonrpc === "2.0" && typeof method === "string" && ["string", "number"].includes(typeof id);
      if (isRequest && method !== methods.agent.session.prompt) unanswered.add(id);
      controller.enqueue(message);
    },
    async flush() {
      while (unanswered.size > 0) await answered.wait();
    },
  });
  const noteAnswers = new WritableStream<AnyMessage>({
    async write(message) {
      await writer.write(message);
      if (!("method" in message) && unanswered.delete(message.id)) answered.notify();
    },
  });
  return { readable: readable.pipeThrough(noteRequests), writable: noteAnswers };
}

/** The SDK would end the connection at a line that is too long, so such a line is refused here and left out. */
async function* linesOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let pieces: Buffer[] = [];
  let bytes = 0;
  for await (let chunk of chunks) {
    while (chunk.length > 0) {
      const piece = chunk.subarray(0, chunk.indexOf(newline) + 1 || chunk.length);
      chunk = chunk.subarray(piece.length);
      bytes += piece.length;
      if (bytes <= limits.editorMessageBytes) pieces.push(piece);
      else if (pieces.length > 0) refuse(pieces.splice(0));
      if (piece.at(-1) !== newline) continue;
      yield* pieces;
      pieces = [];
      bytes = 0;
    }
  }
  yield* pieces;
}

function refuse(start: Buffer[]): void {
  // Without its id the editor would wait for ever. An id further on might be one of the parameters.
  const [head = ""] = Buffer.concat(start, limits.labelChars).toString().split('"params"');
  const [, text, number] = /"id"\s*:\s*(?:"([^"\\]*)"|(-?\d+))/.exec(head) ?? [];
  const cause = `A message holds at most ${limits.editorMessageBytes / 2 ** 20} MB. Attach fewer or smaller files.`;
  const error = RequestError.invalidRequest(undefined, cause).toErrorResponse();
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id: number ? Number(number) : (text ?? null), error })}\n`);
}
