import { expect, onTestFinished, test, vi } from "vitest";
import throughlineForPi from "./extension.ts";

test("why the models are missing is said when pi fails before a session, or else when that starts", async () => {
  vi.stubEnv("THROUGHLINE_URL", "no address").stubEnv("THROUGHLINE_DATA", "/nonexistent");
  const printed = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
  const before = process.listeners("exit");
  const handlers = {};
  await throughlineForPi({ on: (event, handler) => (handlers[event] = handler) });
  const cause = expect.stringContaining("models are missing. THROUGHLINE_URL is not a URL.");

  for (const listener of process.listeners("exit")) if (!before.includes(listener)) listener(1);
  expect(printed.mock.calls).toEqual([[cause]]);

  const notify = vi.fn();
  handlers.session_start({}, { hasUI: true, ui: { notify } });
  expect([notify.mock.calls, process.listeners("exit")]).toEqual([[[cause, "warning"]], before]);
});
