import { createRequire } from "node:module";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { quietHeap, runCli } from "../harness/cli.ts";
import { hasPostgres } from "../harness/postgres.ts";
import { startBundling } from "./bundle.ts";

const { bundle, close } = startBundling();
afterAll(close);
const main = await bundle("main.ts");

// Each run has a process of its own, because it takes over the clock.
const node = (...args) => runCli([process.execPath, ...quietHeap], args, { env: { PATH: process.env.PATH } });
const simulate = (...args) => node(main, ...args);

const situations = [
  ...["steering, taken in", "steering, too late", "note, taken in", "note, own turn", "terminal, own turn"],
  ...["approval, allow", "approval, deny", "approval, withdrawn", "woke, done"],
  ...["started ahead", "started ahead in vain", "host, result warm", "host, result cold"],
  ...["edited in the queue", "narrowed in mid-turn", "went on from the log", "retried in mid-turn"],
  ...["refreshed, closed", "refreshed, live"],
  ...["half a line", "rewound", "deleted", "erased", "both went on", "read before a send"].map(
    (it) => `followed, ${it}`,
  ),
];

test("the promises hold over a fixed set of seeds, which meets many reasons", { timeout: 180_000 }, async () => {
  const { code, stdout, stderr } = await simulate("--seeds", "70");
  expect([stderr, code]).toEqual(["", 0]);
  const { reasons, met, crashes, failedWrites } = JSON.parse(stdout);
  expect(Math.min(crashes, failedWrites)).toBeGreaterThanOrEqual(80);
  expect(Object.keys(reasons).length).toBeGreaterThanOrEqual(20);
  expect(Object.keys(met)).toEqual(expect.arrayContaining(situations));
});

test("they hold where a subagent in the background is given an approval, which few seeds bring about", async () => {
  const { code, stdout, stderr } = await simulate("--from", "466", "--seeds", "1");
  expect([stderr, code]).toEqual(["", 0]);
  expect(Object.keys(JSON.parse(stdout).met)).toContain("background approval, allow");
});

test.skipIf(!hasPostgres)("they hold on PostgreSQL too", { timeout: 180_000 }, async () => {
  const { code, stdout, stderr } = await simulate("--postgres", "--seeds", "6");
  expect([stderr, code]).toEqual(["", 0]);
  const { crashes, failedWrites } = JSON.parse(stdout);
  expect(Math.min(crashes, failedWrites)).toBeGreaterThanOrEqual(5);
});

test("a seed takes the same course each time", async () => {
  const [first, second] = [await simulate("--seed", "15"), await simulate("--seed", "15")];
  expect(first.stdout).toMatch(/^(?=.*crash)(?=.*host)(?=.*S1 sent)/s);
  expect(second).toEqual(first);
});

test("each planted fault is caught", { timeout: 180_000 }, async () => {
  const tsx = createRequire(import.meta.url).resolve("tsx");
  const { code, stdout, stderr } = await node("--import", tsx, join(import.meta.dirname, "plant.ts"));
  expect([stderr, stdout.match(/^MISSED.*/gm), code]).toEqual(["", null, 0]);
});
