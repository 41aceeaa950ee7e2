import { OpenAPIHono, z } from "@hono/zod-openapi";
import type { Access } from "../access/access.ts";
import type { Device } from "../chat/device.ts";
import { limits } from "../chat/limits.ts";
import { invalidInput } from "../chat/problem.ts";
import type { Page } from "../store/page.ts";

/** The parts from which routes describe themselves. One description gives validation, OpenAPI and the typed client. */

declare module "hono" {
  interface ContextVariableMap {
    access: Access;
    /** It is set where the credential is a browser's cookie. */
    device: Device | undefined;
  }
}

type Json<Shape> = { description: string; content: { "application/json": { schema: Shape } } };

export function newRoutes(): OpenAPIHono {
  return new OpenAPIHono({
    defaultHook(result) {
      if (!result.success) throw invalidInput(result.error);
    },
  });
}

export function json<Shape extends z.ZodType>(schema: Shape, description = "Success"): Json<Shape> {
  return { description, content: { "application/json": { schema } } };
}

export function body<Shape extends z.ZodType>(schema: Shape): Json<Shape> & { required: true } {
  return { ...json(schema, "A JSON object"), required: true };
}

export function listOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; next: z.ZodNullable<z.ZodString> }> {
  return z.object({ items: z.array(item), next: z.string().nullable() });
}

/** A list that is short by nature is one page, unless a limit is given. */
export function whole<Item>(items: Item[], { limit, cursor = 0 }: z.infer<typeof shortList>): Page<Item> {
  const end = cursor + (limit ?? items.length);
  return { items: items.slice(cursor, end), next: end < items.length ? String(end) : null };
}

const limit = z.coerce.number<string>().int().min(1).max(limits.pageItems);

export const shortList = z.object({
  limit: limit.optional(),
  cursor: z.coerce.number<string>().int().min(0).optional(),
});

export const paging = z.object({
  limit: limit.default(limits.defaultPageItems),
  cursor: z.string().optional().meta({ description: "The `next` of the page before." }),
});

export const byId = z.object({ id: z.string() });

export const idempotency = z.object({
  "idempotency-key": z.string().min(1).max(limits.labelChars).optional().meta({
    description: "A repeat with the same key at the same path gets the first result. With another body it gets 409.",
  }),
});
