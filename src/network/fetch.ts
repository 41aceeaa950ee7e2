import { messageOf } from "../base/errors.ts";
import type { Environment } from "../chat/config.ts";
import { Problem } from "../chat/problem.ts";
import { authorityVariables, certificateProblem } from "./authorities.ts";
import { namesProxy } from "./proxy.ts";

/**
 * Gives the `fetch` for every request that leaves the process: it follows the environment's proxies and trusts its
 * authorities. Where the user can put a failure right, the error's `cause` is a `Problem` that says how.
 */
export function fetchFor(env: Environment): typeof fetch {
  const isPlain = !namesProxy(env) && !authorityVariables.some((name) => env[name]);
  return async (url, init) => {
    try {
      // An embedding program's own dispatcher stays in force unless the environment asks for something else.
      if (isPlain) return await fetch(url, init);
      const undici = await import("./dispatcher.ts");
      // Node's own fetch takes a dispatcher only from the undici that it was built with.
      const send = undici.fetch as unknown as (url: unknown, init: object) => Promise<Response>;
      return await send(url, { ...init, dispatcher: undici.dispatcherFor(env) });
    } catch (error) {
      const cause = error instanceof TypeError && networkProblem(error.cause, env);
      throw cause ? new TypeError("fetch failed", { cause }) : error;
    }
  };
}

/** Explains a failure that no retry cures: a certificate that is not trusted, or a proxy that refuses. */
export function networkProblem(error: unknown, env: Environment): Problem | undefined {
  if (error instanceof Problem) return error;
  const status = /^Proxy .*\((40[37])\)/.exec(messageOf(error))?.[1];
  if (!status)
    return error instanceof Error ? (certificateProblem(error, env) ?? networkProblem(error.cause, env)) : undefined;
  const remedy =
    status === "407"
      ? "Give its user and password in HTTPS_PROXY and HTTP_PROXY, as http://user:password@host:port."
      : "Have the proxy allow this host, or add the host to NO_PROXY.";
  return new Problem("unavailable", `The proxy answered ${status}.`, remedy);
}
