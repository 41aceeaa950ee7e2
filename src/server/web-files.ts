import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { compress } from "hono/compress";
import { Problem } from "../chat/problem.ts";

/** Both this file and its built form lie two folders below the package. */
export const webFolder: string = fileURLToPath(new URL("../../dist/web", import.meta.url));

/** Serves the built web app. It holds no data, so it needs no token. Every path that is not a file is one of its views. */
export function webFiles(root: string): Hono {
  if (!existsSync(root)) {
    return new Hono().get("*", () => {
      throw new Problem("not_found", "The web app has not been built.", "Run `npm run build`, and start again.");
    });
  }
  return new Hono()
    .use(compress(), async (c, next) => {
      await next();
      // An asset's name holds its hash.
      const isAsset = c.req.path.startsWith("/assets/") && c.res.ok;
      c.header("cache-control", isAsset ? "public, max-age=31536000, immutable" : "no-cache");
    })
    .get("*", serveStatic({ root }))
    .get("/assets/*", (c) => c.notFound())
    .get("*", serveStatic({ root, path: "index.html" }));
}
