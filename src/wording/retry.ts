import type { PendingRetry } from "../chat/turn.ts";

export function describeRetry(retry: PendingRetry, now: number): string {
  return `${retry.cause} ${describeCountdown(retry, now)}`;
}

export function describeCountdown({ at, count, max }: PendingRetry, now: number): string {
  const seconds = Math.ceil((Date.parse(at) - now) / 1000);
  return `Retry ${count} of ${max} ${seconds > 0 ? `in ${seconds} s` : "now"}.`;
}
