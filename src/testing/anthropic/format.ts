import { textOf } from "../conversation.ts";
import { type ApiError, assertShape, type Call, type Format, type Reading, Refusal } from "../format.ts";
import { LONG_CONTEXT, limitsOf } from "../models.ts";
import { eventFrame, freshId } from "../streaming.ts";
import { cachePointsOf } from "./cache-points.ts";
import { checkImages } from "./image-rules.ts";
import { checkMessages } from "./message-rules.ts";
import { blocksOf, everyBlockOf, neutralBlock, requestSchema, systemBlocksOf, turnsOf } from "./request.ts";
import { renderMessage } from "./response.ts";
import { verifyThinking } from "./thinking.ts";
import { checkTools } from "./tool-rules.ts";

const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  504: "timeout_error",
  529: "overloaded_error",
};

export const anthropic: Format = {
  name: "anthropic",
  requiresKey: true,
  read,
  tooLong: (tokens, limit) => new Refusal(`prompt is too long: ${tokens} tokens > ${limit} maximum`),
  errorBody,
  errorFrame: (error) => eventFrame("error", errorBody(error)),
};

function read({ body, headers, apiKey }: Call): Reading {
  assertShape(requestSchema, body);
  const betas = String(headers["anthropic-beta"] ?? "");
  const limits = { ...limitsOf(body.model), ...(betas.includes("context-1m") && { contextTokens: LONG_CONTEXT }) };
  const turns = turnsOf(body);
  const blocks = everyBlockOf(body, turns);
  return {
    model: body.model,
    limits,
    stream: body.stream === true,
    system: textOf(systemBlocksOf(body).map(neutralBlock)),
    tools: (body.tools ?? []).flatMap((tool) => tool.name ?? []),
    messages: body.messages.map(({ role, content }) => ({ role, blocks: blocksOf(content).map(neutralBlock) })),
    cachePoints: cachePointsOf(body, turns, blocks),
    accept() {
      checkMessages(body, blocks, limits);
      checkTools(body, turns);
      checkImages(blocks, limits);
      const sign = verifyThinking(body, turns, { limits, apiKey, betas });
      return (content, usage) => renderMessage(body.model, content, usage, sign);
    },
  };
}

function errorBody({ status, type, message }: ApiError): object {
  const defaultType = ERROR_TYPES[status] ?? (status < 500 ? "invalid_request_error" : "api_error");
  return { type: "error", error: { type: type ?? defaultType, message }, request_id: freshId("req_") };
}
