import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { TriggerRow } from "../../store/automation/triggers.ts";
import { parseOrNull } from "../../store/schema/tables.ts";
import { decodeWithNote } from "../../text/decoding.ts";
import { formatBytes } from "../../wording/amounts.ts";
import { type SignedRequest, verifySignature } from "../signatures.ts";
import type { Firing } from "./firing.ts";
import { gitHubEventOf, gitHubPayload, whyUnwanted } from "./github.ts";

export function firingOfWebhook({ secret, paused, githubEvents }: TriggerRow, request: SignedRequest): Firing {
  if (secret === null) throw new Problem("not_found", "This trigger has no webhook.", "Check the URL.");
  if (request.body.length > limits.webhookBytes) {
    const detail = `The payload is over the limit of ${formatBytes(limits.webhookBytes)}.`;
    throw new Problem("too_large", detail, "Send less, or a link that the agent can follow.");
  }
  const name = verifySignature(secret, request);
  const header = request.headers.get("x-github-event");
  const body = decodeWithNote(request.body, "the payload").trim();
  const data = asJson(header ? gitHubPayload(body) : body);
  const githubEvent = header ? gitHubEventOf(header, data) : null;
  const unwanted = whyUnwanted(githubEvent, parseOrNull(githubEvents));
  // It has a name of its own, so that a redelivery runs once the trigger wants its event.
  if (unwanted) return { cause: "webhook", name: `unwanted ${name}`, unwanted };
  if (paused) throw new Problem("conflict", "This trigger is paused.", "Resume it, and send the webhook again.");
  return { cause: "webhook", name, data, githubEvent };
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
