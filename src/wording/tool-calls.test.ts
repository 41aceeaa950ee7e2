import { expect, test } from "vitest";
import { describeCalls, describeTroubles, unwrapCalls } from "./tool-calls.ts";

const call = (name, input = {}, text = "ok", isError = false, steps = []) => ({
  call: { name, input },
  result: { content: [{ type: "text", text }], isError },
  steps,
});
const patch = "*** Begin Patch\n*** Update File: a.go\n@@\n-x\n+y\n*** Add File: b.go\n+z\n*** End Patch";

test("a file counts once, a failed command as run, and a failed edit or a declined command not at all", () => {
  const calls = [
    ...["a", "a", "b"].map((file_path) => call("Read", { file_path })),
    call("Bash", { command: "false" }, "Exit code 1", true),
    call("Bash", { command: "rm x" }, "The user declined.", true),
    call("Edit", { file_path: "a" }),
    call("MultiEdit", { file_path: "a" }),
    call("Write", { file_path: "c" }, "No such folder", true),
    call("constructor", null),
  ];
  expect(describeCalls(calls)).toBe("Read 2 files, ran 1 command, edited 1 file, made 1 other call");
  expect(describeTroubles(calls)).toBe("2 failed, 1 declined");
});

test("the tools of Codex's transcripts are known, with failures that only their output tells", () => {
  const calls = [
    call(
      "shell",
      { command: ["zsh", "-lc", "go test"] },
      '{"output":"no","metadata":{"exit_code":1,"duration_seconds":0}}',
    ),
    call("exec_command", { cmd: "ls" }, "Chunk ID: 1a\nWall time: 0.4 seconds\nProcess exited with code 2\nOutput:\n"),
    call("exec_command", { cmd: "ls" }, "Chunk ID: 1a\nWall time: 0.4 seconds\nProcess exited with code 0\nOutput:\n"),
    call("shell", { command: ["apply_patch", patch] }),
    call("apply_patch", { input: patch }),
  ];
  expect(describeCalls(calls)).toBe("Ran 3 commands, edited 2 files");
  expect(describeTroubles(calls)).toBe("2 failed");
});

test("a script counts as its steps, and a subagent as one call", () => {
  const steps = [call("Bash", { command: "ls" }), call("Edit", { file_path: "a" })];
  const calls = [call("exec", {}, "ok", false, steps), call("Agent", {}, "ok", false, steps)];
  expect(describeCalls(unwrapCalls(calls, (each) => each.steps))).toBe("Ran 1 command, edited 1 file, started 1 agent");
});
