import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../harness/cli.ts";
import { hasPostgres } from "../harness/postgres.ts";

// In a process of its own, because it takes over the clock.
const run = (script, ...args) =>
  runCli(
    [process.execPath, "--import", createRequire(import.meta.url).resolve("tsx")],
    [join(import.meta.dirname, script), ...args],
    { env: { PATH: process.env.PATH } },
  );
const simulate = (...args) => run("main.ts", ...args);

test("the promises hold over a fixed set of seeds, which meets many reasons", { timeout: 180_000 }, async () => {
  const { code, stdout, stderr } = await simulate("--seeds", "200");
  expect([stderr, code]).toEqual(["", 0]);
  const { reasons, crashes, failedWrites } = JSON.parse(stdout);
  expect(Math.min(crashes, failedWrites, 10 * Object.keys(reasons).length)).toBeGreaterThanOrEqual(200);
});

test.skipIf(!hasPostgres)("they hold on PostgreSQL too", { timeout: 180_000 }, async () => {
  const { code, stdout, stderr } = await simulate("--postgres", "--seeds", "8");
  expect([stderr, code]).toEqual(["", 0]);
  const { crashes, failedWrites } = JSON.parse(stdout);
  expect(Math.min(crashes, failedWrites)).toBeGreaterThanOrEqual(5);
});

test("a seed takes the same course each time", async () => {
  const [first, second] = [await simulate("--seed", "21"), await simulate("--seed", "21")];
  expect(first.stdout).toMatch(/import.*crash/s);
  expect(second).toEqual(first);
});

test("each planted fault is caught", { timeout: 180_000 }, async () => {
  const { code, stdout, stderr } = await run("plant.ts");
  expect([stderr, stdout.match(/^MISSED.*/gm), code]).toEqual(["", null, 0]);
});
