import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { onlyReads } from "./only-reads.ts";
import { scriptOf } from "./shell-words.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "throughline-")));
const folder = join(root, "project");
mkdirSync(join(folder, "src"), { recursive: true });
symlinkSync(root, join(folder, "link"));
afterAll(() => rmSync(root, { recursive: true }));

test.each([
  "ls -la",
  `cat ${folder}/a.txt 'b c.txt'`,
  "rg -n \"fn (a|b)\\\\d\" -g '*.ts' src | head -20",
  "pwd && sed -n '1,200p' src/a.ts; wc -l src/a.ts",
])("%s only reads", async (script) => {
  expect(await onlyReads(script, folder, folder)).toBe(true);
});

test.each([
  ...[
    "cat a > b",
    "cat $(id)",
    'cat "$HOME"',
    'cat "`id`"',
    "cat a\ntouch b",
    "cat a & touch b",
    "ls; touch b",
    "cat 'a",
  ],
  ...["cat *", "cat ~/a", "cat {a,b}", "cat ../a", "cat /etc/hosts", "cat link/a", "cat link/../a", "cat =ls"],
  ...["rg --pre sh a", "rg -z a", "rg -L a", "grep -R a .", "grep -f/etc/hosts a", "wc --files0-from=a", "ls -LR"],
  ...["sed -i s/a/b/ a", "sed -n 'w b' a", "sed -n 1p -i a", "./cat a", "PATH=. cat a", "constructor", ""],
])("%j asks", async (script) => {
  expect(await onlyReads(script, folder, folder)).toBe(false);
});

test("so does any command in a folder outside", async () => {
  expect(await onlyReads("ls", root, folder)).toBe(false);
});

test.each([
  [`/bin/bash -c "echo 'a b' \\"c\\" "'$HOME'`, `echo 'a b' "c" $HOME`],
  ["/bin/zsh -c 'a\nb'", "a\nb"],
  [`/bin/bash -c "echo 'a\n'"`, "echo 'a\n'"],
  ["./bash -c ls", "./bash -c ls"],
])("the script in %j is %j", (line, script) => {
  expect(scriptOf(line)).toBe(script);
});

test("a script of many megabytes is still read", () => {
  const script = "echo 'x' ".repeat(1_000_000);
  expect(scriptOf(`/bin/bash -c "${script}"`).length).toBe(script.length);
});
