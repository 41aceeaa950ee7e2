import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { quietHeap } from "./test/harness/cli.ts";

/** These replace a module or the clock, so each needs a process of its own. The rest load the product only once. */
const isolated = ["test/keep-warm.test.ts", "test/simulation/*.test.ts", "test/stream-faults.test.ts"];

const browser = ["test/web/**/*.test.ts"];

const common = {
  testTimeout: 60_000,
  hookTimeout: 60_000,
  // Most polls ask a server or a browser, so a shorter interval would slow down what they wait for.
  expect: { requireAssertions: true, poll: { timeout: 20_000, interval: 50 } },
  execArgv: quietHeap,
  // Otherwise each of the three projects would transform the whole source for itself.
  experimental: { fsModuleCache: true },
  // Each process that a worker starts copies the page tables of its heap. Huge pages make that ten times as cheap.
  env: { GLIBC_TUNABLES: "glibc.malloc.hugetlb=1" },
};

export default defineConfig({
  test: {
    globalSetup: ["test/harness/build.ts", "test/harness/postgres.ts"],
    // Tests often wait for a process or a timer, so it takes more workers than cores to keep those busy.
    maxWorkers: Math.min(4, 2 * availableParallelism()),
    projects: [
      // A browser has races of its own. Anywhere else, a second try would hide one of the product's.
      { test: { ...common, name: "browser", include: browser, isolate: false, retry: 1 } },
      { test: { ...common, name: "isolated", include: isolated } },
      {
        test: {
          ...common,
          name: "shared",
          include: ["{src,test,web}/**/*.test.{ts,tsx}"],
          exclude: [...browser, ...isolated],
          isolate: false,
        },
      },
    ],
  },
});
