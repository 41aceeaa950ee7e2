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

const situations = [
  ...["steering, taken in", "steering, too late", "note, taken in", "note, own turn", "terminal, own turn"],
  ...["approval, allow", "approval, deny", "approval, withdrawn", "background approval, allow", "woke, done"],
  ...["started ahead", "started ahead in vain", "host, result warm", "host, result cold"],
  ...["edited in the queue", "narrowed in mid-turn", "went on from the log"],
];

test("the promises hold over a fixed set of seeds, which meets many reasons", { timeout: 180_000 }, async () => {
  const { code, stdout, stderr } = await simulate("--seeds", "120");
  expect([stderr, code]).toEqual(["", 0]);
  const { reasons, met, crashes, failedWrites } = JSON.parse(stdout);
  expect(Math.min(crashes, failedWrites)).toBeGreaterThanOrEqual(80);
  expect(Object.keys(reasons).length).toBeGreaterThanOrEqual(20);
  expect(Object.keys(met)).toEqual(expect.arrayContaining(situations));
});

test.skipIf(!hasPostgres)("they hold on PostgreSQL too", { timeout: 180_000 }, async () => {
  const { code, stdout, stderr } = await simulate("--postgres", "--seeds", "10");
  expect([stderr, code]).toEqual(["", 0]);
  const { crashes, failedWrites } = JSON.parse(stdout);
  expect(Math.min(crashes, failedWrites)).toBeGreaterThanOrEqual(5);
});

test("a seed takes the same course each time", async () => {
  const [first, second] = [await simulate("--seed", "25"), await simulate("--seed", "25")];
  expect(first.stdout).toMatch(/^(?=.*crash)(?=.*host)/s);
  expect(second).toEqual(first);
});

test("each planted fault is caught", { timeout: 180_000 }, async () => {
  const { code, stdout, stderr } = await run("plant.ts");
  expect([stderr, stdout.match(/^MISSED.*/gm), code]).toEqual(["", null, 0]);
});
