import { limits } from "./limits.ts";

export function formatCount(count: number): string {
  return count.toLocaleString("en");
}

export function plural(count: number, noun: string, many = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : many}`;
}

export function nameSome(names: readonly string[]): string {
  const rest = names.length - limits.namesInSentence;
  return names.slice(0, limits.namesInSentence).join(", ") + (rest > 0 ? ` and ${formatCount(rest)} more` : "");
}

export function formatBytes(bytes: number): string {
  if (bytes < 2 ** 10) return plural(bytes, "byte");
  return bytes < 2 ** 20 ? `${Math.round(bytes / 2 ** 10)} KB` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}
