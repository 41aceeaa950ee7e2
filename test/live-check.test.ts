import { expect, onTestFinished, test } from "vitest";
import { checkLive } from "../bench/live-check.ts";
import { revokedKey } from "../bench/scenarios.ts";
import { startScriptedApi } from "../src/testing/index.ts";
import { claude } from "./harness/index.ts";

test("the live check passes each scenario in which the cache held, and fails the one in which it did not", async () => {
  let skew = 0;
  const api = await startScriptedApi({ now: () => Date.now() + skew });
  onTestFinished(api.close);
  api.use(({ apiKey, prompt }) => {
    // The cache expires just before the second scenario's turn.
    if (prompt.startsWith("Turn 11.")) setImmediate(() => (skew = 3600_000));
    return apiKey === revokedKey ? { error: { status: 401 } } : "OK";
  });
  const verdicts = await checkLive({ apiKey: "dummy-key-live", baseUrl: api.url, model: claude, kilobytes: 10 });
  expect(verdicts).toHaveLength(11);
  expect(verdicts.filter(({ ok }) => !ok)).toMatchObject([{ name: "cycle through the picker", cacheReadTokens: 0 }]);
}, 180_000);
