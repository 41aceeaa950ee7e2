import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";

/** A request with headers that `fetch` will not send, such as Host. */
export async function rawRequest(url, { body, ...options } = {}) {
  const [response] = await once(request(url, { agent: false, ...options }).end(body), "response");
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}
