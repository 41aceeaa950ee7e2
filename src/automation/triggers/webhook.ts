import { shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { TriggerRow } from "../../store/automation/triggers.ts";
import { parseOrNull } from "../../store/schema/tables.ts";
import { decodeWithNote } from "../../text/decoding.ts";
import { formatBytes } from "../../wording/amounts.ts";
import { type SignedRequest, verifySignature } from "../signatures.ts";
import type { Firing } from "./firing.ts";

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

/** A hook of GitHub's sends its JSON either as the body or as this field of a form. */
function gitHubPayload(body: string): string {
  return body.startsWith("payload=") ? (new URLSearchParams(body).get("payload") ?? body) : body;
}

/**
 * Returns the event with its action, as in `pull_request.opened`. The header is not signed, so only a plain name is
 * kept.
 */
function gitHubEventOf(header: string, json: string): string {
  const action: unknown = JSON.parse(json)?.action;
  const names = typeof action === "string" ? [header, action] : [header];
  return shorten(names.map((name) => name.replace(/[^\w-]/g, "_")).join("."), limits.labelChars);
}

/** Returns why a delivery starts no turn, or null if it does. `event` is null where the sender named none. */
function whyUnwanted(event: string | null, wanted: string[] | null): string | null {
  if (event === "ping") return "GitHub's ping arrived, so the webhook is set up.";
  if (wanted === null) return null;
  if (event === null) return "It had no X-GitHub-Event header, and this trigger wants only certain GitHub events.";
  if (wanted.some((name) => event === name || event.startsWith(`${name}.`))) return null;
  return `This trigger does not want the GitHub event ${event}.`;
}
