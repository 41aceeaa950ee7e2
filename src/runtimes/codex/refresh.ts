import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { cacheRulesOf } from "../../chat/cache.ts";
import { limits } from "../../chat/limits.ts";
import { fetchFor } from "../../network/fetch.ts";
import { FailureError } from "../failure.ts";
import type { RelayedRequest, Upstream } from "../relay.ts";
import type { Refreshed, Session } from "../runtime.ts";
import { tokensFromTotal } from "../transcript.ts";

interface Held extends RelayedRequest {
  bytes: number;
  expiry: NodeJS.Timeout;
}

/**
 * Codex has no way to renew its cache, so each session's last request is held for as long as that cache lives, and is
 * sent again with `prewarm`, to which OpenAI gives no reply. It stays in memory, since it carries the key.
 */
export class LastRequests {
  private readonly bySession = new Map<string, Held>();

  constructor(private readonly env: Upstream["env"]) {}

  /** Gives the listener for a session's relay. A subagent's request has a history of its own. */
  noting(sessionId: string, model: string): Upstream["onRequest"] {
    const { lifetimeMs, isLifetimeKnown } = cacheRulesOf("codex", model);
    if (!isLifetimeKnown) return undefined;
    return (request) => {
      if (request.url.endsWith("/responses") && !request.headers["x-openai-subagent"])
        this.hold(sessionId, request, lifetimeMs);
    };
  }

  private hold(sessionId: string, request: RelayedRequest, lifetimeMs: number): void {
    this.forget(sessionId);
    const bytes = request.body.reduce((sum, chunk) => sum + chunk.length, 0);
    const expiry = setTimeout(() => this.forget(sessionId), lifetimeMs).unref();
    this.bySession.set(sessionId, { ...request, bytes, expiry });
    let total = 0;
    for (const [id, held] of [...this.bySession].reverse()) {
      total += held.bytes;
      if (total > limits.heldRequestBytes) this.forget(id);
    }
  }

  forget(sessionId: string): void {
    clearTimeout(this.bySession.get(sessionId)?.expiry);
    this.bySession.delete(sessionId);
  }

  refreshOf(sessionId: string): Session["refresh"] {
    const held = this.bySession.get(sessionId);
    return held && (({ signal }) => prewarm(held, this.env, signal));
  }
}

async function prewarm(
  { url, headers, body, expiry }: Held,
  env: Upstream["env"],
  signal: AbortSignal,
): Promise<Refreshed> {
  const bytes = Buffer.concat(body);
  const { "content-encoding": encoding, ...others } = headers;
  const sent = JSON.parse((encoding ? await promisify(gunzip)(bytes) : bytes).toString());
  const response = await fetchFor(env)(url, {
    method: "POST",
    headers: Object.entries(others).map(([name, value]): [string, string] => [name, String(value)]),
    body: JSON.stringify({ ...sent, prompt_cache_options: { ...sent.prompt_cache_options, prewarm: true } }),
    signal,
  });
  const lastEvent = (await response.text()).split("\n").findLast((line) => line.startsWith("data: {"));
  const usage = response.ok && lastEvent && JSON.parse(lastEvent.slice("data: ".length)).response?.usage;
  if (!usage) throw new FailureError({ kind: "other", detail: `It answered ${response.status}, with no usage.` });
  expiry.refresh();
  const { cached_tokens: cacheRead, cache_write_tokens: cacheWrite } = usage.input_tokens_details ?? {};
  return { tokens: tokensFromTotal({ total: usage.input_tokens, output: usage.output_tokens, cacheRead, cacheWrite }) };
}
