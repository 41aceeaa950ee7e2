import { type ClientResponse, hc } from "hono/client";
import { Problem, type ProblemKind } from "../chat/problem.ts";
import type { Api } from "./api.ts";

/** The typed client of the web app and the CLI. It runs in a browser, so it imports only types from the server. */
export type Client = ReturnType<typeof hc<Api>>;

export interface Connection {
  /** The server's origin. In the web app, `location.origin`. */
  url: string;
  /** It is absent in a browser, which has its cookie. */
  token?: string;
  fetch?: typeof fetch;
}

export function createClient({ url, token, fetch }: Connection): Client {
  const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  return hc<Api>(`${url.replace(/\/+$/, "")}/api`, { headers, fetch });
}

/**
 * Returns the body of an answer, or undefined. Rejects with a `Problem`, of the kind `unavailable` if the server was
 * not reached.
 */
export async function unwrap<Body>(request: Promise<ClientResponse<Body, number, string>>): Promise<Body> {
  const response = await accepted(request);
  return (response.status === 204 ? undefined : await response.json().catch(unreachable)) as Body;
}

/** Checks an answer that is not JSON, such as a stream or a file. */
export async function accepted<Answer extends Pick<Response, "ok" | "status" | "text">>(
  request: Promise<Answer>,
): Promise<Answer> {
  const response = await request.catch(unreachable);
  if (response.ok) return response;
  const document = await response
    .text()
    .then(JSON.parse)
    .catch(() => null);
  if (document?.detail && document.remedy)
    throw new Problem(document.kind as ProblemKind, document.detail, document.remedy, document.fields);
  throw new Problem(
    "unavailable",
    `The server answered ${response.status}.`,
    "Check its URL, and any proxy before it.",
  );
}

function unreachable(error: unknown): never {
  if (error instanceof Error && error.name === "AbortError") throw error;
  if (error instanceof Error && error.cause instanceof Problem)
    throw new Problem("unavailable", `The server cannot be reached. ${error.cause.detail}`, error.cause.remedy);
  throw new Problem("unavailable", "The server cannot be reached.", "Check that it is running, and the network.");
}
