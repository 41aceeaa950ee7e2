import { shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";

/** A hook of GitHub's sends its JSON either as the body or as this field of a form. */
export function gitHubPayload(body: string): string {
  return body.startsWith("payload=") ? (new URLSearchParams(body).get("payload") ?? body) : body;
}

/**
 * Returns the event with its action, as in `pull_request.opened`. The header is not signed, so only a plain name is
 * kept.
 */
export function gitHubEventOf(header: string, json: string): string {
  const action: unknown = JSON.parse(json)?.action;
  const names = typeof action === "string" ? [header, action] : [header];
  return shorten(names.map((name) => name.replace(/[^\w-]/g, "_")).join("."), limits.labelChars);
}

/** Returns why a delivery starts no turn, or null if it does. `event` is null where the sender named none. */
export function whyUnwanted(event: string | null, wanted: string[] | null): string | null {
  if (event === "ping") return "GitHub's ping arrived, so the webhook is set up.";
  if (wanted === null) return null;
  if (event === null) return "It had no X-GitHub-Event header, and this trigger wants only certain GitHub events.";
  if (wanted.some((name) => event === name || event.startsWith(`${name}.`))) return null;
  return `This trigger does not want the GitHub event ${event}.`;
}
