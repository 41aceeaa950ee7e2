import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProgram } from "../src/cli/program.ts";
import { builtCli } from "./harness/cli.ts";
import { install, other } from "./harness/index.ts";

/** Every `throughline …` that the source spells out, with an id in the place of each variable. */
function printedCommands() {
  const files = ["src", "web"].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
  );
  return files
    .filter((file) => /(?<!\.test|completions|hints)\.tsx?$/.test(file))
    .flatMap((file) => [...readFileSync(file, "utf8").matchAll(/`throughline ([a-z][^`\n]*?)\\?`/g)])
    .map(([, words]) => words.replace(/\$\{project\}--\$\{flag\}/, "--day").replace(/\$\{.*?\}|\$chat/g, "1"));
}

function faultOf(words) {
  const program = createProgram();
  const disarm = (command) => {
    command.action(() => {}).configureOutput({ writeOut() {}, writeErr() {} });
    command.commands.forEach(disarm);
  };
  program.commands.forEach(disarm);
  try {
    program.configureOutput({ writeErr() {} }).parse(words.split(" "), { from: "user" });
    return /[<>]/.test(words) ? `${words}: a placeholder` : [];
  } catch (error) {
    return error.exitCode === 0 ? [] : `${words}: ${error.message}`;
  }
}

test("every command that a message names exists, and has the arguments that it needs", () => {
  const commands = printedCommands();
  expect(commands.length).toBeGreaterThan(30);
  expect(commands.flatMap(faultOf)).toEqual([]);
});

test("a hint runs as printed, with or without throughline on the path, and in the demo", async () => {
  const t = await install({ server: "none" });
  const { stderr } = await t.cli(["send", "--demo", "--model", other, "hello"], { cwd: t.folder() });
  expect(stderr).toContain(" uncached · cost unknown · no key]");
  const [, printed] = /^Go on with: (.*)$/m.exec(stderr);
  const next = spawnSync("sh", ["-c", printed], { env: t.env, input: "again", encoding: "utf8" });
  expect([next.status, next.stderr]).toEqual([0, expect.stringContaining(printed)]);

  const bin = t.folder();
  symlinkSync(builtCli[1], join(bin, "throughline"));
  const linked = await t.cli(["show", "nothing", "--demo"], { env: { PATH: `${bin}:${t.env.PATH}` } });
  expect(linked.stderr).toContain("`throughline chats --demo` lists them.");
});
