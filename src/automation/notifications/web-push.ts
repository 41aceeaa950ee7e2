import { messageOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import type { PushKeys } from "../../chat/notification.ts";
import { Problem } from "../../chat/problem.ts";
import { keptSecret } from "../../store/secrets.ts";
import type { Store } from "../../store/store.ts";

export interface Outgoing {
  url: string;
  headers: Record<string, string>;
  body: string | Uint8Array<ArrayBuffer>;
}

/** Encrypts for one browser, and signs with the server's own key, so that the push service can read nothing. */
export class WebPush {
  constructor(
    private readonly store: Store,
    private readonly publicUrl: string | undefined,
  ) {}

  async keys(): Promise<{ publicKey: string; privateKey: string }> {
    const { generateVAPIDKeys } = await import("web-push");
    return JSON.parse(await keptSecret(this.store, "push keys", () => JSON.stringify(generateVAPIDKeys())));
  }

  async request(endpoint: string, keys: PushKeys, content: object): Promise<Outgoing> {
    const { generateRequestDetails } = await import("web-push");
    // Push services want a contact, and Apple's refuses one on localhost.
    const subject = this.publicUrl?.startsWith("https:") ? this.publicUrl : "mailto:throughline@example.com";
    const options = { vapidDetails: { subject, ...(await this.keys()) }, TTL: limits.pushLifeSeconds };
    try {
      const details = generateRequestDetails({ endpoint, keys }, JSON.stringify(content), options);
      const { "Content-Length": _, ...headers } = details.headers;
      return { url: endpoint, headers, body: new Uint8Array(details.body ?? []) };
    } catch (error) {
      const remedy = "Pass on the keys of the browser's subscription as they are.";
      throw new Problem("invalid", `The push subscription cannot be used: ${messageOf(error)}`, remedy);
    }
  }
}
