import { Hono } from "hono";
import { z } from "zod";
import type { Devices } from "../../access/devices.ts";
import { Problem, parse } from "../../chat/problem.ts";
import { type Gate, wrongToken } from "./gate.ts";

const SignIn = z.union([z.object({ token: z.string().trim() }), z.object({ code: z.string() })], "Give the token");

/** Trades the token, or a pairing's code, for a device's cookie. */
export function signInRoutes(gate: Gate, devices: Devices, hasOpenId: boolean): Hono {
  return new Hono()
    .get("/sign-in/methods", (c) => c.json({ openId: hasOpenId }))
    .post("/sign-in", async (c) => {
      const given = parse(SignIn, await c.req.json().catch(() => null));
      if ("token" in given) {
        if (!(await gate.guesses.try(c, given.token, () => gate.isOwnToken(given.token)))) throw wrongToken();
        await gate.admit(c, null);
      } else {
        const pairing = await gate.guesses.try(c, given.code, () => devices.takePairing(given.code));
        if (!pairing) throw usedCode();
        await gate.admit(c, pairing.user);
      }
      return c.body(null, 204);
    })
    .post("/sign-out", async (c) => {
      await gate.dismiss(c);
      return c.body(null, 204);
    })
    .get("*", async (c, next) => {
      const token = c.req.query("token");
      // Any site can ask for an image or a frame, and must not use up the owner's attempts that way.
      const isEmbedded =
        c.req.header("sec-fetch-mode") === "no-cors" || /frame|embed|object/.test(c.req.header("sec-fetch-dest") ?? "");
      if (token === undefined || isEmbedded) return next();
      if (await gate.guesses.try(c, token, () => gate.isOwnToken(token))) await gate.admit(c, null);
      const url = new URL(c.req.url);
      url.searchParams.delete("token");
      // Two leading slashes would name another host.
      return c.redirect(url.pathname.replace(/^\/+/, "/") + url.search);
    });
}

function usedCode(): Problem {
  const remedy =
    "For a new one, run `throughline devices pair` as the server printed it at its start, or choose “Pair a phone” in a signed-in browser.";
  return new Problem("unauthorized", "This link's code has been used, or has expired.", remedy);
}
