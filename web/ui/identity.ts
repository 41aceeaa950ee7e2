import { formatMoment } from "./format.ts";

/** The creation time and the start of the id, as the CLI lists it, distinguish rows with the same name. */
export function describeIdentity(verb: string, { id, createdAt }: { id: string; createdAt: string }): string {
  return `${verb} ${formatMoment(createdAt)} · id ${id.slice(0, 8)}`;
}
