import { formatMoment } from "./format.ts";

/** Tells a row from others of the same name: when it came about, and the start of its id, as the CLI lists it. */
export function describeIdentity(verb: string, { id, createdAt }: { id: string; createdAt: string }): string {
  return `${verb} ${formatMoment(createdAt)} · id ${id.slice(0, 8)}`;
}
