import { afterAll, beforeAll, test, vi } from "vitest";
import { startInstallation } from "./installation.ts";

/**
 * Lets the tests of one `describe` share a kill -9, since a server's own process costs more than their turns. The
 * function that it gives adds a test. That test's `prepare` brings a chat to where the kill shall find it, and returns
 * the checks for after the next start. By then other tests' queued turns may be running.
 */
export function sharedKill() {
  const cases = [];
  let t = null;
  beforeAll(async () => {
    t = await startInstallation({ server: "child" });
    for (const each of cases) each.check = await each.prepare(t);
    await t.stop("SIGKILL");
    await t.start("inside");
  }, 180_000);
  afterAll(() => t?.close());
  return (name, prepare) => {
    const added = { prepare, check: null };
    cases.push(added);
    test(name, () => added.check());
  };
}

/** `expect.poll` works only within a test, so a `prepare` waits with this. */
export const waitFor = (assertion) => vi.waitFor(assertion, { timeout: 20_000 });
