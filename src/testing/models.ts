export interface ModelLimits {
  contextTokens: number;
  /** A shorter prefix is not cached, and no error says so. */
  minCacheTokens: number;
  /** The automatic cache keeps a prefix this long, and reports what it writes, as OpenAI's does from GPT-5.6 on. */
  paidCacheMs?: number;
  /** A request may end in an assistant message. */
  prefill?: boolean;
  /** Thinking is valid only after the prefix that it was made with. */
  bindsThinking?: boolean;
  /** Thinking that was made with another key is dropped. */
  thinkingPerAccount?: boolean;
  /** The tool calls of the current turn need a thought signature. */
  signsCalls?: boolean;
}

export const MAX_BODY_BYTES = 32 * 1024 * 1024;

export const IMAGE_LIMITS = {
  base64Bytes: 10 * 1024 * 1024,
  sidePixels: 8000,
  /** Above this many images in one request, the smaller side limit applies. */
  many: 20,
  sidePixelsWhenMany: 2000,
  count: 100,
  countInLongContext: 600,
};

export const STANDARD_CONTEXT = 200_000;
export const LONG_CONTEXT = 1_000_000;

/** The first match wins. A Claude model newer than the table gets the strictest rules. */
const MODELS: [RegExp, ModelLimits][] = [
  [/claude-(3|haiku-3)/, { contextTokens: STANDARD_CONTEXT, minCacheTokens: 1024, prefill: true }],
  [/(haiku|opus)-4-5/, { contextTokens: STANDARD_CONTEXT, minCacheTokens: 4096, prefill: true }],
  [/opus-4-6/, { contextTokens: STANDARD_CONTEXT, minCacheTokens: 4096 }],
  [/opus-4-7/, { contextTokens: LONG_CONTEXT, minCacheTokens: 2048 }],
  [/opus-4-8/, { contextTokens: LONG_CONTEXT, minCacheTokens: 1024 }],
  [/sonnet-4-6/, { contextTokens: STANDARD_CONTEXT, minCacheTokens: 1024 }],
  [/(sonnet|opus)-4/, { contextTokens: STANDARD_CONTEXT, minCacheTokens: 1024, prefill: true }],
  [/sonnet-5(?!-[1-9]\b)/, { contextTokens: LONG_CONTEXT, minCacheTokens: 1024 }],
  [/(opus|fable)-5(?!-[1-9]\b)/, { contextTokens: LONG_CONTEXT, minCacheTokens: 512 }],
  [
    /claude-sonnet/,
    { contextTokens: LONG_CONTEXT, minCacheTokens: 1024, bindsThinking: true, thinkingPerAccount: true },
  ],
  [
    /claude-haiku/,
    { contextTokens: LONG_CONTEXT, minCacheTokens: 4096, bindsThinking: true, thinkingPerAccount: true },
  ],
  [/claude/, { contextTokens: LONG_CONTEXT, minCacheTokens: 512, bindsThinking: true }],
  [/gemini-[12]\b/, { contextTokens: 1_048_576, minCacheTokens: 0 }],
  [/gemini/, { contextTokens: 1_048_576, minCacheTokens: 0, signsCalls: true }],
  [/^gpt-(5\.[6-9]|6)/, { contextTokens: 272_000, minCacheTokens: 1024, paidCacheMs: 30 * 60_000 }],
  [/gpt-[56]/, { contextTokens: 272_000, minCacheTokens: 0 }],
];

const OTHER_MODELS: ModelLimits = { contextTokens: 128_000, minCacheTokens: 0, prefill: true };

export function limitsOf(model: string): ModelLimits {
  return MODELS.find(([pattern]) => pattern.test(model))?.[1] ?? OTHER_MODELS;
}
