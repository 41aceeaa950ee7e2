/** Vendors bill an image by its pixels, about 1,600 tokens at most, however long its base64 is. */
const MAX_MEDIA_BYTES = 6400;

export function tokensIn(bytes: number): number {
  return Math.ceil(bytes / 4);
}

export function promptBytes(json: string, base64Media: string[] = []): number {
  const unbilled = base64Media.reduce((sum, data) => sum + Math.max(0, data.length - MAX_MEDIA_BYTES), 0);
  return Buffer.byteLength(json) - unbilled;
}

interface Output {
  thinking?: string;
  text?: string;
  toolCalls: { name: string; json: string }[];
}

export function outputTokens({ thinking = "", text = "", toolCalls }: Output): number {
  return tokensIn(Buffer.byteLength(thinking + text + toolCalls.map((call) => call.name + call.json).join("")));
}
