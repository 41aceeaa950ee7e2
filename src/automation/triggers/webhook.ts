import { formatBytes } from "../../chat/amounts.ts";
import { decodeWithNote } from "../../chat/decoding.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { TriggerRow } from "../../store/automation/triggers.ts";
import { type SignedRequest, verifySignature } from "../signatures.ts";
import type { Firing } from "./firing.ts";

export function firingOfWebhook({ secret, paused }: TriggerRow, request: SignedRequest): Firing {
  if (secret === null) throw new Problem("not_found", "This trigger has no webhook.", "Check the URL.");
  if (request.body.length > limits.webhookBytes) {
    const detail = `The payload is over the limit of ${formatBytes(limits.webhookBytes)}.`;
    throw new Problem("too_large", detail, "Send less, or a link that the agent can follow.");
  }
  const name = verifySignature(secret, request);
  if (paused) throw new Problem("conflict", "This trigger is paused.", "Resume it, and send the webhook again.");
  return { cause: "webhook", name, data: asJson(decodeWithNote(request.body, "the payload").trim()) };
}

/** JSON is passed on as it came, since parsing would round its large numbers. Anything else becomes a string. */
function asJson(payload: string): string {
  try {
    JSON.parse(payload);
    return payload;
  } catch {
    return JSON.stringify(payload);
  }
}
