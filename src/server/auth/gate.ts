import { timingSafeEqual } from "node:crypto";
import type { Context, MiddlewareHandler } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import type { Access } from "../../access/access.ts";
import { digest, sha256 } from "../../base/digest.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { Throughline } from "../../throughline.ts";
import { deviceNameOf } from "./device-name.ts";
import { Guesses, isFromThisMachine } from "./guesses.ts";
import { ownOrigin } from "./origins.ts";

export function wrongToken(): Problem {
  const remedy =
    "Open the link that the server printed, set THROUGHLINE_TOKEN, or send `Authorization: Bearer <token>`.";
  return new Problem("unauthorized", "The token is missing or wrong.", remedy);
}

function missingKey(): Problem {
  const remedy = "Sign in again in the web app. A script sends a token as `Authorization: Bearer <token>`.";
  return new Problem("unauthorized", "This cookie came without the key that its browser keeps.", remedy);
}

/** The issuer is stored with each device, so that a new token signs them all out. */
export function issuerOf(token: string): string {
  return digest("issuer", token);
}

/**
 * An image or a download cannot send a header, so the cookie alone opens these. Each needs an id that cannot be guessed,
 * or tells nothing of the user's.
 */
const linkedPaths = /^\/api\/(files\/[^/]+|projects\/[^/]+\/raw|chats\/[^/]+\/export|openapi\.json)$/;

/** A browser lets a WebSocket set no header but its protocol. */
function deviceKeyOf({ req }: Context): string | undefined {
  return req.header("device-key") ?? req.header("sec-websocket-protocol")?.match(/^device-key\.(.+)/)?.[1];
}

/** Knows the three credentials: the server's own token, a token made for a program, and a device's cookie and key. */
export class Gate {
  readonly guesses = new Guesses();
  /** Browsers share cookies among a host's ports, so each server's has its own name. */
  readonly cookieName: string;

  constructor(
    private readonly app: Pick<Throughline, "tokens" | "devices">,
    private readonly token: string,
    readonly publicUrl: string | undefined,
  ) {
    this.cookieName = `throughline_${digest("name", token).slice(0, 8)}`;
  }

  readonly requireCredential: MiddlewareHandler = async (c, next) => {
    const bearer = c.req.header("authorization")?.match(/^Bearer +(.+)$/i)?.[1];
    c.set("access", (bearer && (await this.accessOfBearer(c, bearer))) || (await this.accessOfCookie(c)));
    return next();
  };

  /** Takes as long wherever the two differ. */
  isOwnToken(given: string): boolean {
    return timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(this.token)));
  }

  /** Gives the browser a cookie that scripts cannot read. One that has a cookie for this user stays the same device. */
  async admit(c: Context, user: string | null): Promise<void> {
    const { devices } = this.app;
    const known = (await this.deviceOf(c))?.device;
    if (known && known.user !== user) await devices.revoke(known.id);
    const name = deviceNameOf(c.req.header("user-agent") ?? "");
    // The browser may have lost its key. Its old cookie must not be left free to choose the next.
    const secret = await (known?.user === user
      ? devices.renew(known.id, deviceKeyOf(c))
      : devices.add({ name, user, issuer: issuerOf(this.token) }, deviceKeyOf(c)));
    const secure = ownOrigin(c, this.publicUrl).startsWith("https:");
    setCookie(c, this.cookieName, secret, { httpOnly: true, sameSite: "Strict", secure, maxAge: limits.signInSeconds });
  }

  async dismiss(c: Context): Promise<void> {
    const found = await this.deviceOf(c);
    if (!found) return;
    if (found.lacksKey) throw missingKey();
    await this.app.devices.revoke(found.device.id);
    deleteCookie(c, this.cookieName);
  }

  private async accessOfBearer(c: Context, bearer: string): Promise<Access | null> {
    const { tokens } = this.app;
    // A script on this machine that has a stale token must not lock the CLI out. A proxy may hide who is calling.
    const isCounted = this.publicUrl !== undefined || !isFromThisMachine(c);
    if (!isCounted && this.isOwnToken(bearer)) return tokens.ownerAccess;
    const access = await tokens.accessOf(bearer);
    if (access || !isCounted) return access;
    return (await this.guesses.try(c, bearer, () => this.isOwnToken(bearer))) ? tokens.ownerAccess : null;
  }

  private async accessOfCookie(c: Context): Promise<Access> {
    const found = await this.deviceOf(c);
    if (!found) throw wrongToken();
    if (found.lacksKey && !(c.req.method === "GET" && linkedPaths.test(c.req.path))) throw missingKey();
    c.set("device", found.device);
    return this.app.tokens.ownerAccess.until(found.revoked);
  }

  private async deviceOf(c: Context): ReturnType<Throughline["devices"]["find"]> {
    const secret = getCookie(c, this.cookieName);
    return secret ? this.app.devices.find(secret, deviceKeyOf(c)) : null;
  }
}
