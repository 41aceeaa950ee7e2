import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { agentProcesses } from "./agent-processes.ts";
import { listProcesses, ProcessWatch, parseProcesses } from "./process-watch.ts";

function recordFile(): string {
  const folder = mkdtempSync(join(tmpdir(), "throughline-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, "processes.json");
}

/** The ids are above any system's, and nothing here sends a signal. */
const base = 9_000_000;
const row = (pid: number, parent: number, group: number, command: string, time = "09:00:00") =>
  `${base + pid} ${base + parent} ${base + group} Tue Jan  5 ${time} 2027     ${command}`;

test("shells that show no tag are followed by parent and group, through a crash, and never by a reused id", async () => {
  const file = recordFile();
  let table: string[] = [];
  const newWatch = (prefix = "here:") => new ProcessWatch(prefix, file, async () => parseProcesses(table.join("\n")));
  const found = async (watch: ProcessWatch, tag = "here:") => (await watch.find(tag)).map(({ pid }) => pid - base);
  const strangers = [
    row(10, 1, 10, "npm start"),
    row(11, 10, 10, "tee log"),
    row(50, 1, 50, "node THROUGHLINE_AGENT=there:a"),
  ];
  table = [
    ...strangers,
    row(22, 30, 30, "/bin/sleep 600"),
    row(20, 10, 10, "claude HOME=/Users/me THROUGHLINE_AGENT=here:a TERM=dumb"),
    row(30, 20, 30, "/bin/zsh -c make"),
    row(31, 1, 30, "/usr/bin/tail -f log"),
    row(40, 20, 40, "/bin/bash"),
    row(60, 10, 60, "codex THROUGHLINE_AGENT=here:b"),
  ];
  expect(await found(newWatch(), "here:a")).toEqual([22, 20, 30, 31, 40]);

  // The server and the agents are gone, and other programs have taken the ids 22 and 40.
  table = [
    ...strangers,
    row(32, 1, 30, "/bin/sleep 5", "09:01:00"),
    row(31, 1, 30, "/usr/bin/tail -f log"),
    row(22, 1, 22, "/bin/sleep 600", "09:02:00"),
    row(40, 1, 40, "/bin/bash", "09:02:00"),
    row(41, 40, 40, "vim", "09:02:00"),
  ];
  expect(await found(newWatch("copy:"), "")).toEqual([]);
  expect(await found(newWatch())).toEqual([32, 31]);
});

test("what a command left in the background is ended after a crash, where ps shows no environment", async () => {
  const file = recordFile();
  const open = () => agentProcesses("here", {}, new ProcessWatch("here:", file, () => listProcesses("-Aww")));
  const family = open().newFamily();
  onTestFinished(family.end);
  const shell = spawn("/bin/sh", ["-c", "/bin/sleep 20 &"], { detached: true, env: {} });
  const closed = once(shell.stdout.resume(), "close");
  await once(shell, "exit");
  family.adopt(shell);
  await expect.poll(() => existsSync(file)).toBe(true);
  await open().endAll();
  await closed;
});
