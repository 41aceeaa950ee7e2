import { api, unwrap } from "../api/client.ts";
import { useConnection } from "../api/live-lists.ts";
import { load, save } from "../app/storage.ts";
import { chatsWithDrafts, onDraftChange } from "../composer/draft.ts";

// The server learns which chats hold a draft, so that an undo of an import keeps them. The text stays in the browser.

const CLIENT_KEY = "draft-client";
let reported: string | undefined;
let reporting: Promise<void> = Promise.resolve();

/** This keeps the server's list in sync with this browser's drafts until the returned function is called. */
export function followDrafts(): () => void {
  // A failed report is retried at the next key press, or when the server is back.
  const report = (): void => void reportDrafts().catch(() => {});
  const stops = [onDraftChange(report), useConnection.subscribe((connection) => connection === "open" && report())];
  report();
  return () => {
    for (const stop of stops) stop();
  };
}

/** Reports go one at a time, so that an older list never replaces a newer one. */
export function reportDrafts(): Promise<void> {
  reporting = reporting.then(reportIfChanged, reportIfChanged);
  return reporting;
}

async function reportIfChanged(): Promise<void> {
  const chatIds = chatsWithDrafts().sort();
  const known = load<string>(CLIENT_KEY);
  if (chatIds.join() === reported || (!known && chatIds.length === 0)) return;
  const id = known ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  save(CLIENT_KEY, id);
  reported = undefined;
  await unwrap(api.drafts[":id"].$put({ param: { id }, json: { chatIds } }, { init: { keepalive: true } }));
  reported = chatIds.join();
}
