import { type Context, Hono } from "hono";
import { deleteCookie, setCookie } from "hono/cookie";
import type { Logger } from "../../base/logger.ts";
import type { SignInConfig } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import type { Gate } from "./gate.ts";
import type { OpenIdOptions, OpenIdProvider } from "./openid-provider.ts";
import { ownOrigin } from "./origins.ts";

const path = "/sign-in/openid";

export function isAllowedUser(user: string, { allowedUsers = [] }: Partial<SignInConfig> = {}): boolean {
  return allowedUsers.some((allowed) => user === (allowed.startsWith("sub:") ? allowed : allowed.toLowerCase()));
}

/** Sign-in with OpenID Connect. A failure leads back to the app with one word for it, and its details go to the log. */
export function openIdRoutes(gate: Gate, options: OpenIdOptions, log: Logger): Hono {
  const cookieName = `${gate.cookieName}_openid`;
  const callbackOf = (c: Context): string =>
    `${new URL(gate.publicUrl ?? ownOrigin(c, undefined)).origin}${path}/callback`;
  let discovered: OpenIdProvider | undefined;
  const provider = async (): Promise<OpenIdProvider> => {
    discovered ??= await (await import("./openid-provider.ts")).discoverProvider(options);
    return discovered;
  };
  return new Hono()
    .onError((err, c) => {
      log.error({ err }, "a sign-in with OpenID Connect failed");
      return c.redirect("/#sign-in=failed");
    })
    .get(path, async (c) => {
      const { url, secret } = await (await provider()).begin(callbackOf(c));
      const secure = callbackOf(c).startsWith("https:");
      // The cookie is Lax, because the way back starts on the provider's site.
      setCookie(c, cookieName, secret, {
        httpOnly: true,
        sameSite: "Lax",
        secure,
        path,
        maxAge: limits.pairingMs / 1000,
      });
      return c.redirect(url);
    })
    .get(`${path}/callback`, async (c) => {
      const secret = deleteCookie(c, cookieName, { path });
      if (!secret) return c.redirect("/#sign-in=failed");
      const names = await (await provider()).finish(new URL(callbackOf(c) + new URL(c.req.url).search), secret);
      const user = names.find((name) => isAllowedUser(name, options));
      log.info({ names, isAllowed: user !== undefined }, "a user came by OpenID Connect");
      if (user === undefined) return c.redirect("/#sign-in=refused");
      await gate.admit(c, user);
      return c.redirect("/");
    });
}
