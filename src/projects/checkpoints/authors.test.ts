import { expect, test } from "vitest";
import { limits } from "../../chat/limits.ts";
import { authorFinder } from "./authors.ts";
import { noFile } from "./shadow.ts";

const late = limits.briefCommandMs + 1;
const command = (text, turnId = "a") => ({ turnId, paths: null, command: text, startedAt: 0 });
const editTool = (turnId) => ({ turnId, paths: ["src/x.ts"], command: null, startedAt: 0 });

/** As in "a" for a change that is surely that turn's, and "a b?" for one that may be either's. */
function authors(calls, { endedAt = 1, changedAt = 1, before = "100644 1" } = {}) {
  const { turnIds, isSure } = authorFinder({ folder: "/app", home: "/app", calls, endedAt })(
    { path: "src/x.ts", before },
    changedAt,
  );
  return turnIds.join(" ") + (isSure ? "" : "?");
}

test.each([
  "echo a >> src/x.ts",
  "cd src && sed -i.bak s/a/b/ ./x.ts",
  "rm -rf src/",
  "mv a '/app/src/x.ts'",
  "cp a.ts src",
  "{ cat a; } > ~/src/x.ts",
  "if true; then echo $(touch src/*.ts); fi",
  "npm test | tee ../src/x.ts",
])("a file that `%s` writes early is the command's, however long that then runs", (text) => {
  expect(authors([command(text)], { endedAt: late })).toBe("a");
});

test.each([
  "cat src/x.ts > y",
  "sed -n 1p src/x.ts | tee y",
  "cp src/x.ts y",
  "mkdir -p src; touch src/y",
  "rm /elsewhere/src/x.ts 'src/*'",
  "echo a > src/ax.ts 2>&1",
])("`%s` does not write the file, however brief it is", (text) => {
  expect(authors([command(text)])).toBe("a?");
});

test.each(["npm run format", "vitest src/x.ts", 'rm "$FILE"', "cp a/x.ts .", "echo 'unclosed", null])(
  "what changes during `%s` is its own only if it was brief",
  (text) => {
    expect([1, late, null].map((endedAt) => authors([command(text)], { endedAt }))).toEqual(["a", "a?", "a?"]);
  },
);

test("a command that only reads or waits is no author, and one that waits is never brief", () => {
  expect(authors([command("sleep 1; cat src/x.ts 2>&1 >/dev/null")])).toBe("?");
  expect(authors([command("make; sleep 1")])).toBe("a?");
});

test("a named file that changed late is in doubt, unless the call made it and was seen to end", () => {
  const seen = { files: ["src/x.ts"], firstChanges: { times: new Map([["src/x.ts", 1]]) } };
  const calls = [{ ...command("echo a >> src/x.ts; sleep 9"), seen }];
  expect(authors(calls, { endedAt: late, changedAt: late })).toBe("a?");
  expect(authors(calls, { endedAt: late, changedAt: late, before: noFile })).toBe("a");
  expect(authors(calls, { endedAt: null, changedAt: late, before: noFile })).toBe("a?");
  expect(authors([command("rm src/x.ts")], { endedAt: late, changedAt: late })).toBe("a");
  expect(authors([editTool("a")], { endedAt: late, changedAt: late })).toBe("a");
  expect(authors([editTool("a")], { endedAt: null, changedAt: late })).toBe("a?");
});

test("among calls that run at once, a change goes to the one that names the file", () => {
  expect(authors([command("make"), editTool("b")])).toBe("b");
  expect(authors([command("touch y"), command("make", "b")])).toBe("b");
  expect(authors([command("make"), command("make")])).toBe("a");
  expect(authors([command("make"), command("make", "b")])).toBe("a b?");
  expect(authors([command("touch src/x.ts"), editTool("b")])).toBe("a b?");
});

test("a file that is named after a wait is the command's if it changed once, at the end of a run that was not stopped", () => {
  const watched = (firstChange, more) => {
    const firstChanges = { times: new Map([["src/x.ts", firstChange]]) };
    return [{ ...command("sleep 5; echo a >> src/x.ts"), seen: { files: ["src/x.ts"], firstChanges }, ...more }];
  };
  expect(authors(watched(500, { isCutShort: true }), { endedAt: 600, changedAt: 500 })).toBe("a?");
  expect(authors(watched(500), { endedAt: 1500, changedAt: 1500 })).toBe("a?");
  expect(authors(watched(500), { endedAt: 5000, changedAt: 500 })).toBe("a?");
  expect(authors(watched(5000), { endedAt: 5000, changedAt: 5000 })).toBe("a");
});

test.each(["mv a.ts src/ && npm test", "rm -rf src; make", "echo a > x.ts; sleep 9"])(
  "a file that appears late is not that of `%s`, which names only its folder or a namesake",
  (text) => expect(authors([command(text)], { endedAt: late, changedAt: late, before: noFile })).toBe("a?"),
);
