import { automaticCachePoints } from "../automatic-cache.ts";
import { textOf } from "../conversation.ts";
import {
  type ApiError,
  assertShape,
  type Call,
  type Content,
  type Format,
  type Reading,
  Refusal,
  type Rendering,
} from "../format.ts";
import { parseOrKeep } from "../json.ts";
import { limitsOf } from "../models.ts";
import type { Usage } from "../prompt-cache.ts";
import { chunksOf, dataFrame, freshId } from "../streaming.ts";
import { checkGeminiThinking } from "../thinking-rules.ts";
import { outputTokens } from "../tokens.ts";
import { neutralBlock, neutralMessage, requestSchema } from "./request.ts";
import { checkContents, signCalls } from "./rules.ts";

const STATUS_NAMES: Record<number, string> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
  504: "DEADLINE_EXCEEDED",
  529: "UNAVAILABLE",
};

export const gemini: Format = {
  name: "gemini",
  requiresKey: false,
  read,
  tooLong: (tokens, limit) =>
    new Refusal(`The input token count (${tokens}) exceeds the maximum number of tokens allowed (${limit}).`),
  errorBody,
  errorFrame: (error) => dataFrame(errorBody(error)),
};

function read({ body, path }: Call): Reading {
  assertShape(requestSchema, body);
  const model = path.slice("/v1beta/models/".length, path.lastIndexOf(":"));
  const limits = limitsOf(model);
  return {
    model,
    limits,
    stream: path.endsWith(":streamGenerateContent"),
    system: textOf((body.systemInstruction?.parts ?? []).map(neutralBlock)),
    tools: (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name),
    messages: body.contents.map(neutralMessage),
    cachePoints: automaticCachePoints([body.tools, body.systemInstruction], body.contents),
    accept() {
      checkContents(body.contents, limits);
      checkGeminiThinking(model, body.generationConfig);
      return (content, usage) => render(model, content, usage);
    },
  };
}

function render(model: string, content: Content, { total, read }: Usage): Rendering {
  const { thinking, text, toolCalls } = content;
  const calls = toolCalls.map(({ id = freshId("call_"), name, json }, index) => ({
    functionCall: { id, name, args: parseOrKeep(json) },
    thoughtSignature: index === 0 ? signCalls(toolCalls.length) : undefined,
  }));
  const partsOf = (split: (whole: string) => string[]): object[] => [
    ...(thinking ? split(thinking) : []).map((chunk) => ({ text: chunk, thought: true })),
    ...(text ? split(text) : []).map((chunk) => ({ text: chunk })),
    ...calls,
  ];
  const output = outputTokens(content);
  const usageMetadata = {
    promptTokenCount: total,
    cachedContentTokenCount: read,
    candidatesTokenCount: output,
    totalTokenCount: total + output,
  };
  const responseId = freshId("");
  const response = (parts: object[], finishReason?: "STOP"): object => ({
    candidates: [{ index: 0, content: { role: "model", parts }, finishReason }],
    usageMetadata: finishReason && usageMetadata,
    modelVersion: model,
    responseId,
  });
  const wholeParts = partsOf((whole) => [whole]);
  return {
    whole: response(wholeParts, "STOP"),
    frames: partsOf(chunksOf).map((part) => dataFrame(response([part]))),
    ending: [dataFrame(response([{ text: "" }], "STOP"))],
  };
}

function errorBody({ status, message, type }: ApiError): object {
  const name = type ?? STATUS_NAMES[status] ?? (status < 500 ? "INVALID_ARGUMENT" : "INTERNAL");
  return { error: { code: status, message, status: name } };
}
