import { z } from "zod";
import { isObject } from "../json.ts";
import type { Block, Message } from "../types.ts";

const part = z.looseObject({
  text: z.string().optional(),
  thought: z.boolean().optional(),
  thoughtSignature: z.string().optional(),
  inlineData: z.looseObject({ mimeType: z.string() }).optional(),
  functionCall: z
    .looseObject({ id: z.string().optional(), name: z.string(), args: z.looseObject({}).optional() })
    .optional(),
  functionResponse: z.looseObject({ id: z.string().optional(), name: z.string() }).optional(),
});

const turn = z.looseObject({ role: z.enum(["user", "model"]).optional(), parts: z.array(part).min(1) });

export const requestSchema = z.looseObject({
  systemInstruction: z.looseObject({ parts: z.array(part) }).optional(),
  tools: z
    .array(z.looseObject({ functionDeclarations: z.array(z.looseObject({ name: z.string() })).optional() }))
    .optional(),
  contents: z.array(turn).min(1),
});

export type Turn = z.infer<typeof turn>;
export type Part = z.infer<typeof part>;

export function neutralMessage({ role, parts }: Turn): Message {
  return { role: role === "model" ? "assistant" : "user", blocks: parts.map(neutralBlock) };
}

/** Ids are optional in this format, and the function's name stands in for a missing one. */
export function neutralBlock({ text, thought, inlineData, functionCall, functionResponse }: Part): Block {
  if (functionCall) {
    return {
      type: "tool_call",
      id: functionCall.id ?? functionCall.name,
      name: functionCall.name,
      input: functionCall.args,
    };
  }
  if (functionResponse) {
    const response = isObject(functionResponse.response) ? functionResponse.response : {};
    const output = response.error ?? response.output ?? response.content ?? response;
    return {
      type: "tool_result",
      id: functionResponse.id ?? functionResponse.name,
      text: typeof output === "string" ? output : JSON.stringify(output),
      isError: "error" in response,
    };
  }
  if (text !== undefined) return { type: thought ? "thinking" : "text", text };
  return { type: inlineData?.mimeType.startsWith("image/") ? "image" : "other" };
}
