import { isIP } from "node:net";
import { hostname as machineName } from "node:os";
import type { Context, MiddlewareHandler } from "hono";
import { isLoopback } from "../../base/loopback.ts";
import type { Config } from "../../chat/config.ts";
import { Problem } from "../../chat/problem.ts";

/** Returns the origin under which the caller knows this server. */
export function ownOrigin({ req }: Context, publicUrl: string | undefined): string {
  const host = req.header("x-forwarded-host") ?? new URL(req.url).host;
  const known = publicUrl === undefined ? undefined : new URL(publicUrl);
  if (known && (known.host === host || known.origin === req.header("origin"))) return known.origin;
  return `${req.header("x-forwarded-proto") === "https" ? "https" : "http"}://${host}`;
}

/** Another site can point a name of its own at this machine, and a browser then takes our answers for that site's. */
export function requireKnownHost({ publicUrl, allowedHosts = [] }: Config): MiddlewareHandler {
  const named = [
    machineName(),
    `${machineName()}.local`,
    ...allowedHosts,
    publicUrl ? new URL(publicUrl).hostname : "",
  ];
  const known = new Set(named.map((name) => name.toLowerCase()));
  return ({ req }, next) => {
    const { hostname } = new URL(req.url);
    if (isLoopback(hostname) || known.has(hostname) || isIP(hostname.replace(/^\[|\]$/g, ""))) return next();
    const remedy = "If that name is yours, put it in config.json, as publicUrl or in allowedHosts.";
    throw new Problem("forbidden", `This server does not answer to the name ${hostname}.`, remedy);
  };
}

/** SameSite does not tell one port from another, and a project's own dev server is on another port of this host. */
export function requireOwnOrigin({ publicUrl }: Config): MiddlewareHandler {
  return (c, next) => {
    const origin = c.req.header("origin");
    if (origin === undefined || c.req.header("sec-fetch-site") === "same-origin") return next();
    const hosts = [origin, ownOrigin(c, publicUrl), publicUrl ?? ""].map(
      (url) => URL.canParse(url) && new URL(url).host,
    );
    if (hosts[0] && hosts.includes(hosts[0], 1)) return next();
    const remedy = "Behind a proxy, pass on the Host header, or set publicUrl in config.json.";
    throw new Problem("forbidden", "The request came from a page of another site.", remedy);
  };
}
