import { z } from "zod";
import { digest, sha256 } from "../../base/digest.ts";
import { sortKeys } from "../../base/sort-keys.ts";
import { Thinking } from "../../chat/chat.ts";
import { limits } from "../../chat/limits.ts";
import { parse } from "../../chat/problem.ts";
import { type List, Messages, readList } from "./list.ts";
import type { HostCall } from "./types.ts";

const Tool = z.object({
  name: z
    .string()
    .regex(/^[\w-]+$/, "Use only letters, digits, dashes and underscores")
    .max(limits.toolNameChars),
  description: z.string().optional(),
  inputSchema: z.looseObject({ type: z.literal("object", "Give a JSON Schema of the type object").default("object") }),
});

export const Key = z.string().min(1, "Name the conversation");

/** The part of a call that JSON can carry. */
export const CallBody = z.strictObject({
  key: Key,
  messages: Messages,
  system: z.string().max(limits.promptChars).default(""),
  tools: z
    .array(Tool)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "Give each tool a name of its own")
    .default([]),
  model: z.string().optional(),
  thinking: Thinking.optional(),
  builtInTools: z.boolean().default(false),
  projectId: z.string().optional(),
  piSessionId: z.string().min(1).optional(),
});

const Fields = CallBody.extend({
  idempotencyKey: z.string().optional(),
  signal: z.instanceof(AbortSignal).optional(),
  onApproval: z.custom<HostCall["onApproval"]>((value) => typeof value === "function").optional(),
});

/** A host's call, checked. Its keys are hashed, so that any string may be one. */
export interface Call extends Omit<z.infer<typeof Fields>, "messages"> {
  list: List;
  /** The digest covers all that the call asks for but the messages. */
  setupDigest: string;
  requestDigest: string;
}

export function readKey(key: string): string {
  return digest(parse(z.object({ key: Key }), { key }).key);
}

export function readCall(given: HostCall): Call {
  const { messages, ...fields } = parse(Fields, given);
  const { system, model, thinking, builtInTools, idempotencyKey } = fields;
  const list = readList(messages);
  // A host that gathers its tools afresh may list them in another order, which would miss the cache.
  const tools = fields.tools.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const setupDigest = digest(system, sortKeys(tools), model, thinking, builtInTools);
  return {
    ...fields,
    key: readKey(fields.key),
    idempotencyKey: idempotencyKey === undefined ? undefined : sha256(idempotencyKey),
    tools,
    list,
    setupDigest,
    requestDigest: digest(setupDigest, list.at(-1)?.digest),
  };
}
