import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{src,test,web}/**/*.test.{ts,tsx}"],
    globalSetup: ["test/harness/build.ts", "test/harness/postgres.ts"],
    // Most tests start the real agent binary, and a small machine runs several files at once.
    maxWorkers: Math.min(4, availableParallelism()),
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 20_000, interval: 20 } },
  },
});
