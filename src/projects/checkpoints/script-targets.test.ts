import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readScriptTargets } from "./script-targets.ts";

const folder = mkdtempSync(join(tmpdir(), "throughline-"));
afterAll(() => rmSync(folder, { recursive: true }));
mkdirSync(join(folder, "app"));
writeFileSync(join(folder, "app/package.json"), '{"scripts":{"gen":"python3 gen.py","loop":"npm run loop"}}');
writeFileSync(join(folder, "app/gen.py"), 'open("out.csv", "w").write(open("in.csv").read())');
writeFileSync(join(folder, "run"), "#!/bin/bash\nmake > build.log");

test.each([
  ["cd app && yarn gen", ["app/out.csv"]],
  ["cd app && npm run loop", []],
  ["./run", ["build.log"]],
  ["npm install", ["package-lock.json"]],
  ["pnpm add left-pad", ["pnpm-lock.yaml", "package.json"]],
  ["for n in 1 2; do make > part$n.txt; done", ["part1.txt", "part2.txt"]],
  ["python3 - <<'END'\nPath('a.md').write_text('x')\nEND", ["a.md"]],
  ["bash -c 'date > ../elsewhere; rm *.o'", []],
  ["node missing.js src/x.ts", []],
])("`%s` writes %j by name", async (command, files) => {
  expect((await readScriptTargets(command, folder, "/home")).files).toEqual(files);
});
