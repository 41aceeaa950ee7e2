import type { Context } from "hono";
import { digest } from "../../base/digest.ts";
import { isLoopback } from "../../base/loopback.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";

/** Only a proxy on this machine is believed, and only about the last hop, which it added itself. */
function addressOf(c: Context): string {
  const peer: string = c.env?.incoming?.socket.remoteAddress ?? "::1";
  return (isLoopback(peer) && c.req.header("x-forwarded-for")?.split(",").at(-1)?.trim().slice(0, 45)) || peer;
}

export function isFromThisMachine(c: Context): boolean {
  return isLoopback(addressOf(c));
}

/** Counts the different wrong secrets from each address. A client that repeats a stale one is not guessing. */
export class Guesses {
  private readonly byAddress = new Map<string, { wrong: Set<string>; until: number }>();

  /** Past the limit even the right secret is refused, or the answer would still tell which is right. */
  async try<Found>(c: Context, secret: string, check: () => Found | Promise<Found>): Promise<Found> {
    const address = addressOf(c);
    const earlier = this.byAddress.get(address);
    const fresh = { wrong: new Set<string>(), until: Date.now() + limits.signInWindowMs };
    const tally = earlier && earlier.until > Date.now() ? earlier : fresh;
    if (tally.wrong.size >= limits.signInAttempts) {
      const detail = `This address has reached the limit of ${limits.signInAttempts} wrong sign-in attempts.`;
      throw new Problem("too_many", detail, `Try again in ${Math.ceil((tally.until - Date.now()) / 1000)} seconds.`);
    }
    // A guess is counted before the check, which may wait, so that guesses sent at once cannot pass the limit together.
    tally.wrong.add(digest(secret));
    this.byAddress.set(address, tally);
    const [oldest = ""] = this.byAddress.keys();
    if (this.byAddress.size > limits.signInAddresses) this.byAddress.delete(oldest);
    const found = await check();
    if (found) tally.wrong.delete(digest(secret));
    return found;
  }
}
