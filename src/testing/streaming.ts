import { randomBytes } from "node:crypto";

const MAX_CHUNKS = 400;

/** Cuts a text word by word, or several words at a time when it is huge. The chunks join to the text exactly. */
export function chunksOf(text: string): string[] {
  const words = text.split(/(?<=\s)(?=\S)/);
  const size = Math.ceil(words.length / MAX_CHUNKS);
  return Array.from({ length: Math.ceil(words.length / size) }, (_, index) =>
    words.slice(index * size, (index + 1) * size).join(""),
  );
}

export function dataFrame(data: unknown): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

export function eventFrame(type: string, fields: object = {}): string {
  return `event: ${type}\n${dataFrame({ type, ...fields })}`;
}

/** Ids are random rather than counted, so that a restarted server never repeats an id that a history already holds. */
export function freshId(prefix: string): string {
  return prefix + randomBytes(12).toString("hex");
}
