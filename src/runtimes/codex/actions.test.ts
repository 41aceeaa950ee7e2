import { expect, test } from "vitest";
import { scriptOf } from "./actions.ts";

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
