import { z } from "zod";
import { messageOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { classifyApiError, detailOf, FailureError } from "../../runtimes/failure.ts";
import { placeholder } from "../../text/keys.ts";

export interface Endpoint {
  baseUrl: string;
  apiKey: string | undefined;
  /** These take the place of a bearer token. */
  headers?: Record<string, string>;
  fetch?: typeof fetch;
}

/** Gets or, with a body, posts. The answer is null unless it has the shape. Rejects with a `FailureError`. */
export async function requestJson<Answer>(
  { baseUrl, apiKey, headers, fetch = globalThis.fetch }: Endpoint,
  path: string,
  shape: z.ZodType<Answer>,
  { body, signal = AbortSignal.timeout(limits.modelListMs) }: { body?: object; signal?: AbortSignal } = {},
): Promise<Answer | null> {
  let status: number;
  let text: string;
  try {
    const response = await fetch(`${baseUrl.replace(/\/+$/, "")}${path}`, {
      headers: {
        ...(headers ?? (apiKey && { authorization: `Bearer ${apiKey}` })),
        ...(body && { "content-type": "application/json" }),
      },
      ...(body && { method: "POST", body: JSON.stringify(body) }),
      // A redirect would take a vendor's own key header along to another host.
      redirect: "manual",
      signal,
    });
    status = response.status;
    text = await textOf(response);
  } catch (error) {
    if (error instanceof FailureError) throw error;
    const detail = detailOf(messageOf((error as Error).cause ?? error));
    throw new FailureError({ kind: signal.aborted ? "timeout" : "connection", detail });
  }
  if (status >= 300) {
    const words = `${status} ${apiKey && apiKey.length > 8 ? text.replaceAll(apiKey, placeholder) : text}`;
    throw new FailureError({ kind: classifyApiError(status, words), detail: detailOf(words) });
  }
  try {
    return shape.parse(JSON.parse(text));
  } catch {
    return null;
  }
}

async function textOf({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > limits.modelListBytes) throw notAList();
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export function notAList(): FailureError {
  return new FailureError({ kind: "other", detail: "Its answer is no list of models." });
}

/** A fact that makes no sense is left out, and the rest of the model is kept. */
export function fact<Value>(shape: z.ZodType<Value>): z.ZodType<Value | undefined, unknown> {
  return shape.optional().catch(undefined);
}

/** An item that makes no sense is left out, and the rest of the list is kept. */
export function itemsOf<Item>(shape: z.ZodType<Item>): z.ZodType<Item[], unknown> {
  return z.array(z.unknown()).transform((items) => items.flatMap((item) => shape.safeParse(item).data ?? []));
}

/** A name is printed in terminals, so it holds no control character. */
export const ModelName = z
  .string()
  .max(limits.modelNameChars)
  .regex(/^\P{C}+$/u);
export const Tokens = fact(z.int().positive());
export const Words = fact(z.array(z.string()));
export const Day = fact(
  z
    .string()
    .transform((time) => time.slice(0, 10))
    .pipe(z.iso.date()),
);
