import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** These replace a module or the clock, so each needs a process of its own. The rest load the product only once. */
const isolated = [
  "test/automation/retries.test.ts",
  "test/library/histories.test.ts",
  "test/simulation/*.test.ts",
  "test/stream-faults.test.ts",
  "test/trust/operations.test.ts",
];

const patience = {
  testTimeout: 60_000,
  hookTimeout: 60_000,
  expect: { requireAssertions: true, poll: { timeout: 20_000, interval: 20 } },
};

export default defineConfig({
  test: {
    globalSetup: ["test/harness/build.ts", "test/harness/postgres.ts"],
    // Tests often wait for a process or a timer, so one worker more than there are cores keeps those busy.
    maxWorkers: Math.min(4, availableParallelism() + 1),
    projects: [
      { test: { ...patience, name: "isolated", include: isolated } },
      {
        test: {
          ...patience,
          name: "shared",
          include: ["{src,test,web}/**/*.test.{ts,tsx}"],
          exclude: isolated,
          isolate: false,
        },
      },
    ],
  },
});
