import { spawnSync } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { install } from "./harness/index.ts";

test("a clone is built once for npm start and npm link, quietly unless the build fails", async () => {
  const t = await install({ server: "none" });
  const npm = '#!/bin/sh\necho "$*" >> calls\necho "A tool speaks" >&2\nmkdir -p dist\nexit $STATUS';
  const cwd = t.folder({
    npm,
    "package.json": "",
    "node_modules/.bin/tsdown": "",
    "node_modules/.package-lock.json": "",
  });
  chmodSync(join(cwd, "npm"), 0o755);
  const prepare = (npm_command, npm_lifecycle_event, STATUS = "0") => {
    const env = { PATH: `${cwd}:/usr/bin:/bin`, npm_command, npm_lifecycle_event, STATUS };
    return spawnSync(process.execPath, [join(import.meta.dirname, "../scripts/prepare.mjs")], {
      cwd,
      env,
      encoding: "utf8",
    });
  };
  expect(prepare("start", "start", "1")).toMatchObject({ status: 1, stderr: expect.stringContaining("A tool speaks") });
  expect.soft(prepare("start", "start")).toMatchObject({ status: 0, stderr: "Building.\n" });
  expect.soft(prepare("link", "prepare")).toMatchObject({ status: 0, stderr: "" });
  prepare("pack", "prepare");
  const builds = readFileSync(join(cwd, "calls"), "utf8").trim().split("\n");
  expect(builds.map((call) => call.includes("--no-dts"))).toEqual([true, true, false]);
});

test("the demo starts with no complaint, and doctor knows it for the holder of its port", async () => {
  const t = await install({ server: "none" });
  const demo = t.cli(["serve", "--demo", "--port", "0"]);
  try {
    await expect.poll(() => demo.output.stdout).toContain("Demo: ");
    const { stdout } = await t.cli(["doctor", "--json", "--port", /:(\d+)\//.exec(demo.output.stdout)[1]]);
    expect.soft(JSON.parse(stdout).at(-1)).toMatchObject({
      detail: expect.stringContaining("the demo"),
      remedy: expect.stringContaining("--demo"),
    });
    expect(demo.output.stderr).toBe("");
  } finally {
    demo.child.kill("SIGINT");
    await demo;
  }
});
