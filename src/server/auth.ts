import { timingSafeEqual } from "node:crypto";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { z } from "zod";
import type { Access } from "../automation/access/access.ts";
import type { Tokens } from "../automation/access/tokens.ts";
import { digest, sha256 } from "../chat/digest.ts";
import { limits } from "../chat/limits.ts";
import { Problem, parse } from "../chat/problem.ts";

/** Browsers share cookies among a host's ports, so each server's has its own name, and none holds the token. */
function cookieOf(token: string): { name: string; value: string } {
  return { name: `throughline_${digest("name", token).slice(0, 8)}`, value: sha256(`cookie ${token}`) };
}

function isSame(given: string | undefined, secret: string): boolean {
  return given !== undefined && timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(secret)));
}

function wrongToken(): Problem {
  const remedy = "Open the link that the server printed, or send the token as `Authorization: Bearer <token>`.";
  return new Problem("unauthorized", "The token is missing or wrong.", remedy);
}

/** Takes the server's own token, its cookie, or a token that was made for a program. */
export function requireToken(token: string, tokens: Tokens): MiddlewareHandler {
  const cookie = cookieOf(token);
  async function accessOf(c: Context): Promise<Access> {
    const bearer = c.req.header("authorization")?.match(/^Bearer +(.+)$/i)?.[1];
    if (isSame(bearer, token)) return tokens.ownerAccess;
    const access = bearer === undefined ? null : await tokens.accessOf(bearer);
    if (access) return access;
    if (!isSame(getCookie(c, cookie.name), cookie.value)) throw wrongToken();
    requireOwnOrigin(c);
    return tokens.ownerAccess;
  }
  return async (c, next) => {
    c.set("access", await accessOf(c));
    return next();
  };
}

/** SameSite does not tell one port from another, and a project's own dev server is on another port of this host. */
function requireOwnOrigin({ req }: Context): void {
  const origin = req.header("origin");
  if (origin === undefined || req.header("sec-fetch-site") === "same-origin") return;
  const host = URL.canParse(origin) ? new URL(origin).host : null;
  if (host === (req.header("x-forwarded-host") ?? req.header("host"))) return;
  const remedy = "Behind a proxy, pass on the Host header or set X-Forwarded-Host.";
  throw new Problem("forbidden", "The request came from a page of another site.", remedy);
}

/** Trades the token for a cookie that scripts cannot read. */
export function signInRoutes(token: string): Hono {
  const cookie = cookieOf(token);
  const signIn = (c: Context): void => {
    const secure = c.req.header("x-forwarded-proto") === "https";
    setCookie(c, cookie.name, cookie.value, {
      httpOnly: true,
      sameSite: "Strict",
      secure,
      maxAge: limits.signInSeconds,
    });
  };
  return new Hono()
    .post("/sign-in", async (c) => {
      const given = parse(z.object({ token: z.string() }), await c.req.json().catch(() => null));
      if (!isSame(given.token.trim(), token)) throw wrongToken();
      signIn(c);
      return c.body(null, 204);
    })
    .post("/sign-out", (c) => {
      requireOwnOrigin(c);
      deleteCookie(c, cookie.name);
      return c.body(null, 204);
    })
    .get("*", async (c, next) => {
      const url = new URL(c.req.url);
      if (!url.searchParams.has("token")) return next();
      if (isSame(c.req.query("token"), token)) signIn(c);
      url.searchParams.delete("token");
      // Two leading slashes would name another host.
      return c.redirect(url.pathname.replace(/^\/+/, "/") + url.search);
    });
}
