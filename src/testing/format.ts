import type { IncomingHttpHeaders } from "node:http";
import type { z } from "zod";
import type { ModelLimits } from "./models.ts";
import type { CachePoint, Usage } from "./prompt-cache.ts";
import type { Message, RecordedRequest } from "./types.ts";

/** A format is one vendor's protocol. Everything that differs between vendors sits behind this. */
export interface Format {
  name: RecordedRequest["format"];
  requiresKey: boolean;
  /** Throws a `Refusal` when the body does not have the vendor's shape. */
  read(call: Call): Reading;
  tooLong(tokens: number, limit: number): Refusal;
  errorBody(error: ApiError): unknown;
  errorFrame(error: ApiError): string;
}

export interface Call {
  path: string;
  headers: IncomingHttpHeaders;
  apiKey: string | undefined;
  body: unknown;
}

export interface Reading {
  model: string;
  limits: ModelLimits;
  stream: boolean;
  system: string;
  tools: string[];
  messages: Message[];
  cachePoints: CachePoint[];
  /** Throws a `Refusal` for a history that the vendor would refuse, and otherwise returns the way to answer it. */
  accept(): (content: Content, usage: Usage) => Rendering;
}

export interface Content {
  thinking: string | undefined;
  text: string | undefined;
  toolCalls: { id: string | undefined; name: string; json: string }[];
  costUsd?: number | undefined;
}

export interface Rendering {
  /** This is the body of an answer that is not streamed. */
  whole: unknown;
  /** These frames run up to the last piece of content. Faults strike after them. */
  frames: string[];
  /** These frames finish the last block and the answer. */
  ending: string[];
}

export interface ApiError {
  status: number;
  message: string;
  type?: string | undefined;
  code?: string | undefined;
  /** OpenRouter puts an upstream's answer here. */
  metadata?: object | undefined;
}

export class Refusal extends Error implements ApiError {
  readonly status: number;
  readonly code: string | undefined;
  readonly metadata: object | undefined;

  constructor(message: string, details: { status?: number; code?: string; metadata?: object } = {}) {
    super(message);
    this.status = details.status ?? 400;
    this.code = details.code;
    this.metadata = details.metadata;
  }
}

/** Validates in place. Zod's parsed copy would reorder keys, and the cache must see their order as sent. */
export function assertShape<T>(schema: z.ZodType<T>, body: unknown): asserts body is T {
  const issue = schema.safeParse(body).error?.issues[0];
  if (issue) throw new Refusal(`${issue.path.join(".") || "body"}: ${issue.message}`);
}
