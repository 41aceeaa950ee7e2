// These run the built package under its own name, each in a process that must end by itself.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { briefCli, runCli } from "../harness/cli.ts";
import { install, timesSent } from "../harness/index.ts";
import { call, user } from "./host.ts";

const node = (args, env) => runCli(briefCli.slice(0, -1), args, { env });
const program = (source, env) => node(["--input-type=module", "--eval", source], env);

test("importing it starts nothing", async () => {
  const t = await install({ server: "none" });
  const source = `
    const before = JSON.stringify([process.eventNames(), process.env]);
    for (const name of ["throughline", "throughline/ai-sdk", "throughline/client", "throughline/pi", "throughline/testing"]) await import(name);
    await new Promise(setImmediate);
    const open = process.getActiveResourcesInfo().filter((kind) => !/^(Immediate|CloseReq)$/.test(kind));
    console.log(open, before === JSON.stringify([process.eventNames(), process.env]));`;
  expect(await program(source, t.env)).toEqual({ code: 0, stdout: "[] true\n", stderr: "" });
  expect([readdirSync(t.home), readdirSync(t.dataFolder)]).toEqual([[], ["config.json"]]);
});

test("a visit to another provider and a kill cost only the new bytes of a large chat", async () => {
  const t = await install({ server: "none" });
  const file = join(t.root, "messages.json");
  writeFileSync(file, JSON.stringify([user("A long document. ".repeat(12_000))]));
  const visit = (...turns) => node(["test/library/visitor.fixture.mjs", file, ...turns], t.env);
  t.api.use(({ prompt, toolResults }) => {
    if (toolResults.length === 0 && /Rome|Die/.test(prompt)) return { toolCalls: [call("weather", { city: prompt })] };
  });

  const { stdout } = await visit("throughline", "Read it", "elsewhere", "Rome", "throughline", "Die");
  expect(stdout).toBe("bootstrap/new_chat\nreattach/model_selected\n");
  expect(t.lastRequest.cache.readBytes).toBeGreaterThan(200_000);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  expect(timesSent(t.lastRequest, "Rain in Rome")).toBe(1);

  expect(await visit("throughline", "")).toEqual({ code: 0, stdout: "reattach/tainted_abort\n", stderr: "" });
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  expect(timesSent(t.lastRequest, "Rain in Die")).toBe(1);
  expect(t.refusals()).toEqual([]);
});

test("every type that a caller meets is exported, and the manual names it", async () => {
  const files = ["throughline", "ai-sdk", "client", "testing"].map((it) => `dist/lib/${it}.d.ts`);
  const { exported, hidden } = JSON.parse((await node(["test/library/types.fixture.mjs", ...files], {})).stdout);
  expect(hidden, "Add these to src/library/exported-types.ts").toEqual([]);
  const manual = readFileSync("docs/library.md", "utf8");
  const unnamed = exported.filter((name) => /^[A-Z]/.test(name) && !manual.includes(`\`${name}\``));
  expect(unnamed, "Name these in docs/library.md").toEqual([]);
});

const printed = {
  "ai-sdk.mjs": /^It is snowing in Oslo\.\ntool-calls: .+ first turn\.\nstop: .+ whole history\.\n$/,
  "chat.mjs": /^\[Bash\] .+touch notes\.md.+\nI made notes\.md\.\ndone: .+ first turn\.\n$/,
  "host.mjs": /^bootstrap\/.+\ndelta\/.+: It is 5\.\nreattach\/model_selected.+\nfork\/tainted_compaction: Hello\.\n$/,
};

test.each(readdirSync("examples"))("examples/%s runs with no key, and ends", async (name) => {
  const { code, stdout, stderr } = await node([join("examples", name)], { PATH: "/usr/bin:/bin" });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toMatch(printed[name] ?? /^Say here what it prints$/);
});

test("the manual's test of an agent that has nothing to do with Throughline passes", async () => {
  const [, source] = readFileSync("docs/reference/testing.md", "utf8").match(/```js(.+?)```/s);
  expect(await program(source, {})).toMatchObject({ code: 0, stdout: expect.stringMatching(/pass 2\n/) });
});
