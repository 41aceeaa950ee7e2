import { unescape as decode } from "node:querystring";
import { createSecureContext, type SecureContext } from "node:tls";
import { Agent, type Dispatcher, Pool, ProxyAgent } from "undici";
import type { Environment } from "../chat/config.ts";
import { allAuthorities, authorityVariables } from "./authorities.ts";
import { proxyFor, proxyVariables, variable } from "./proxy.ts";

// This file is imported on first use, so that a start does not wait for undici.

export { fetch } from "undici";

const dispatchers = new Map<string, Dispatcher>();

/** Keeps connections open for every environment with the same proxies and authorities. It is never the global one. */
export function dispatcherFor(env: Environment): Dispatcher {
  const key = JSON.stringify([...proxyVariables, ...authorityVariables].map((name) => variable(env, name)));
  const dispatcher = dispatchers.get(key) ?? newDispatcher({ ...env });
  dispatchers.set(key, dispatcher);
  return dispatcher;
}

/** The way is chosen for each origin, so that it is right after a redirect too. */
function newDispatcher(env: Environment): Dispatcher {
  // Reading the authorities takes tens of milliseconds, so it is done once, and only for TLS.
  let secureContext: SecureContext | undefined;
  const tlsFor = ({ protocol }: URL): { secureContext?: SecureContext } => {
    if (protocol !== "https:") return {};
    secureContext ??= createSecureContext({ ca: allAuthorities(env) });
    return { secureContext };
  };
  return new Agent({
    factory(origin) {
      const target = new URL(origin);
      const proxy = proxyFor(target, env);
      if (!proxy) return new Pool(origin, { connect: tlsFor(target) });
      const user = Buffer.from(`${decode(proxy.username)}:${decode(proxy.password)}`);
      return new ProxyAgent({
        uri: proxy.origin,
        token: proxy.username ? `Basic ${user.toString("base64")}` : undefined,
        requestTls: tlsFor(target),
        proxyTls: tlsFor(proxy),
        // Most proxies open tunnels only to port 443.
        proxyTunnel: false,
      });
    },
  });
}
