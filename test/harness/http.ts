import { EventSourceParserStream } from "eventsource-parser/stream";

/** Plain HTTP, as an outside script would speak it. */
export function httpClient(urlOf, token) {
  const authorization = `Bearer ${token}`;

  /** Gives `{ status, headers, body }` whatever the status. A string or bytes go as they are. */
  async function request(method, path, body = undefined, headers = {}) {
    const isRaw = body === undefined || typeof body === "string" || body instanceof Uint8Array;
    const response = await fetch(urlOf() + path, {
      method,
      // No connection is kept, so none is found dead after a restart.
      headers: { authorization, "content-type": "application/json", connection: "close", ...headers },
      body: isRaw ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json");
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  const succeeding = (method) => async (path, body, headers) => {
    const answer = await request(method, path, body, headers);
    if (answer.status >= 300) throw new Error(`${method} ${path}: ${answer.status} ${JSON.stringify(answer.body)}`);
    return answer.body;
  };

  /** Gathers a stream's events in `seen`, until it is closed or the server ends it. */
  async function follow(path, headers = {}) {
    const leaving = new AbortController();
    const { body } = await fetch(urlOf() + path, { headers: { authorization, ...headers }, signal: leaving.signal });
    const seen = [];
    const gather = async () => {
      const messages = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
      for await (const { id, data } of messages) seen.push({ ...JSON.parse(data), sseId: id });
    };
    gather().catch(() => {});
    const text = () =>
      seen.flatMap((event) => (event.type === "delta" && event.kind === "text" ? event.text : [])).join("");
    return { seen, text, close: () => leaving.abort() };
  }

  return {
    request,
    follow,
    get: succeeding("GET"),
    post: succeeding("POST"),
    patch: succeeding("PATCH"),
    delete: succeeding("DELETE"),
  };
}
