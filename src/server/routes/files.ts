import { createRoute, z } from "@hono/zod-openapi";
import { FileBlock } from "../../chat/message.ts";
import { Label } from "../../chat/project.ts";
import type { Throughline } from "../../throughline.ts";
import { json, newRoutes } from "../shapes.ts";

const bytes = { "application/octet-stream": { schema: { type: "string", format: "binary" } } } as const;

const add = createRoute({
  method: "post",
  path: "/files",
  summary: "Upload an image, a PDF or a text file, to attach to a prompt",
  request: { query: z.object({ name: Label.optional() }), body: { content: bytes } },
  responses: { 201: json(FileBlock) },
});

const get = createRoute({
  method: "get",
  path: "/files/{hash}",
  summary: "Read a file that a message names",
  request: { params: z.object({ hash: z.string() }) },
  responses: { 200: { description: "Its bytes", content: bytes } },
});

export const fileRoutes = ({ files, tokens }: Throughline) =>
  newRoutes()
    .openapi(add, async (c) => {
      const file = await files.add(Buffer.from(await c.req.arrayBuffer()), c.req.valid("query").name);
      await tokens.noteUpload(c.get("access"), file.hash);
      return c.json(file, 201);
    })
    .openapi(get, async (c) => {
      // None of the types that we recognise can hold script, so HTML and SVG go out as plain text.
      const { content, mediaType } = await files.get(c.req.param("hash"));
      const type = mediaType === "text/plain" ? "text/plain; charset=utf-8" : (mediaType ?? "application/octet-stream");
      const headers = { "content-type": type, "cache-control": "private, max-age=31536000, immutable" };
      return c.body(new Uint8Array(content), 200, headers);
    });
