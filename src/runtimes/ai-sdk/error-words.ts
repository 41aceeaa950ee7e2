import { z } from "zod";

const text = z.string().optional().catch(undefined);
const anything = z.unknown().optional();

/** These are the fields in which servers put their words. OpenRouter wraps an upstream's answer in `metadata`. */
const ErrorBody = z.object({
  error: anything,
  message: anything,
  detail: anything,
  response: anything,
  msg: text,
  code: anything,
  type: text,
  status: anything,
  statusCode: anything,
  metadata: z.object({ raw: anything, provider_name: text }).optional().catch(undefined),
});

/** Finds what a server says in an error's body, which is JSON of any shape, a web page or plain text. */
export function wordsOf(body: unknown): string {
  if (typeof body === "string") {
    if (isWebPage(body)) return titleOf(body);
    const parsed = jsonOf(body);
    return parsed !== null && typeof parsed === "object" ? wordsOf(parsed) : body.trim();
  }
  if (Array.isArray(body)) return body.map(wordsOf).join(" ");
  const { data } = ErrorBody.safeParse(body);
  if (!data) return "";
  const upstream = wordsOf(data.metadata?.raw);
  if (upstream) return data.metadata?.provider_name ? `${upstream} (from ${data.metadata.provider_name})` : upstream;
  // Beside a message, an `error` that is a text only names the status.
  const fields = [
    typeof data.error === "object" && data.error,
    data.message,
    data.error,
    data.detail,
    data.msg,
    data.response,
  ];
  return fields.map(wordsOf).find(Boolean) ?? JSON.stringify(body);
}

const statusesByName: [name: RegExp, status: number][] = [
  [/insufficient_quota|rate_limit/, 429],
  [/invalid_api_key|authentication/, 401],
  [/invalid_request|BadRequest|context_length/, 400],
];

/** An error within a stream comes under a 200, so its own fields must tell which status it stands for. */
export function statusOf(body: unknown): number | undefined {
  const { data } = ErrorBody.safeParse(body);
  if (!data) return undefined;
  const stated = [data.statusCode, data.code, data.status].map(Number).find((code) => code >= 400 && code < 600);
  return stated ?? statusOf(data.error) ?? statusesByName.find(([name]) => name.test(`${data.code} ${data.type}`))?.[1];
}

export function isWebPage(body: string): boolean {
  return /^\s*<(!doctype|html|head|body|\?xml)/i.test(body);
}

function titleOf(page: string): string {
  const title = /<(?:title|h1)\b[^<>]*>([^<]+)/i.exec(page)?.[1]?.trim();
  return title ? `A web page came in place of a reply: ${title}` : "A web page came in place of a reply.";
}

/** Gives undefined for a text that is no JSON. */
export function jsonOf(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
