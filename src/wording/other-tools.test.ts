import { expect, test } from "vitest";
import { asOurCall, asOurOutput } from "./other-tools.ts";
import { pathsOf } from "./tool-calls.ts";

test("each program's edit has our fields", () => {
  const edits = [
    { name: "replace", input: { file_path: "a", old_string: "1\n…\n3", new_string: "2\n…\n4" } },
    { name: "edit", input: { filePath: "a", oldString: "1\n…\n3", newString: "2\n…\n4" } },
    {
      name: "edit",
      input: {
        path: "a",
        edits: [
          { oldText: "1", newText: "2" },
          { oldText: "3", newText: "4" },
        ],
      },
    },
  ];
  for (const edit of edits) expect(asOurCall(edit)).toMatchObject({ name: "Edit", input: edits[0].input });
  const patchText = "*** Begin Patch\n*** Add File: b\n+1\n*** End Patch";
  expect(pathsOf({ name: "apply_patch", input: { patchText } })).toEqual(["b"]);
});

test.each([
  [
    "run_shell_command",
    "<untrusted_context>\nOutput: no\nExit Code: 3\nProcess Group PGID: 8\n</untrusted_context>",
    "no\nExit code 3",
  ],
  ["run_shell_command", "Command: ls\nDirectory: (root)\nOutput: a\nError: (none)\nExit Code: 0\nSignal: (none)", "a"],
  ["bash", "no\n\n\nCommand exited with code 3", "no\nExit code 3"],
  ["grep_search", "Found 1 match\n---\nFile: a.txt\nL1: two\nL2- \n---", "Found 1 match\na.txt:1:two"],
  ["grep", "Found 1 matches\n/a.txt:\n  Line 1: two", "Found 1 matches\n/a.txt:1:two"],
  ["read", "<path>a</path>\n<content>\n1: two\n</content>", "<path>a</path>\n<content>\n1\ttwo\n</content>"],
])("the output of %s reads as ours", (name, output, ours) => {
  expect(asOurOutput(name, output)).toBe(ours);
});
