import { createRoute, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import type { Devices } from "../../access/devices.ts";
import { Device, Pairing } from "../../chat/device.ts";
import { Problem } from "../../chat/problem.ts";
import type { Throughline } from "../../throughline.ts";
import { ownOrigin } from "../auth/origins.ts";
import { byId, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const list = createRoute({
  method: "get",
  path: "/devices",
  summary: "List the browsers that are signed in, the last used first",
  request: { query: shortList },
  responses: { 200: json(listOf(Device.extend({ isCaller: z.boolean() }))) },
});

const revoke = createRoute({
  method: "delete",
  path: "/devices/{id}",
  summary: "Sign a browser out, and end the streams that it has open",
  request: { params: byId },
  responses: { 204: { description: "It is signed out" } },
});

const pair = createRoute({
  method: "post",
  path: "/pairings",
  summary: "Make a link that signs one more browser in, to show as a QR code",
  responses: { 201: json(Pairing) },
});

/** A device may do everything, so a token that could add one would outgrow its own limits and outlive its revocation. */
function devicesFor(c: Context, { devices }: Throughline): Devices {
  if (!c.get("access").holder) return devices;
  throw new Problem("forbidden", "A token for a program cannot manage devices.", "Use the server's own token.");
}

export const deviceRoutes = (app: Throughline, publicUrl: string | undefined) =>
  newRoutes()
    .openapi(list, async (c) => {
      const devices = await devicesFor(c, app).list();
      const marked = devices.map((device) => ({ ...device, isCaller: device.id === c.get("device")?.id }));
      return c.json(whole(marked, c.req.valid("query")), 200);
    })
    .openapi(revoke, async (c) => {
      await devicesFor(c, app).revoke(c.req.param("id"));
      return c.body(null, 204);
    })
    .openapi(pair, async (c) => {
      const { code, expiresAt } = await devicesFor(c, app).offerPairing(c.get("device")?.id ?? null);
      // After the #, the code reaches no proxy's log, and a preview of the link does not use it up.
      return c.json({ url: `${new URL(publicUrl ?? ownOrigin(c, publicUrl)).origin}/#pair=${code}`, expiresAt }, 201);
    });
