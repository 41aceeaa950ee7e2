import { execFile, execFileSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { credentialsIn } from "../src/projects/checkpoints/credentials.ts";
import { ShadowRepository } from "../src/projects/checkpoints/shadow.ts";
import { takeSnapshot } from "../src/projects/checkpoints/snapshot.ts";
import { bash, other } from "../test/harness/index.ts";
import { median, printTable } from "./figures.ts";
import { read, startProbed } from "./probed.ts";
import { interleave, scaled } from "./ratios.ts";

type Installation = Awaited<ReturnType<typeof startProbed>>;

const FILES = 100_000;
const pathOf = (file: number): string => `packages/p${file % 50}/src/m${file % 2000}/file-${file}.ts`;

/** Status, completion and checkpoints in a large repository, beside the least that git itself needs for each. */
export async function benchRepository(): Promise<void> {
  const t = await startProbed({ defaultModel: other }, { PROBE_BUSY: "1" });
  try {
    const path = await makeRepository(t);
    const project = await t.project({ path });
    await benchTimes(t, project);
    await benchDisk(t, project);
  } finally {
    await t.close();
  }
}

async function benchTimes(t: Installation, { id, path }): Promise<void> {
  const git = (...args: string[]) => promisify(execFile)("git", args, { cwd: path, env: t.env, maxBuffer: 2 ** 28 });
  const shadow = new ShadowRepository(
    join(t.root, "own", "one"),
    path,
    t.env,
    (_, job) => job(),
    credentialsIn(path, t),
  );
  const snapshot = () => shadow.exclusively(() => takeSnapshot(t, shadow));
  // Bare git stages into an index of its own, which leaves the user's as it is.
  const stage = "export GIT_INDEX_FILE=.git/bare-index; git add --all && git write-tree";
  execFileSync("cp", ["-p", ".git/index", ".git/bare-index"], { cwd: path });
  t.folder({ "new.ts": "new\n" }, path);
  const list = () => git("ls-files", "--cached", "--others", "--exclude-standard");
  const works: [string, () => Promise<unknown>, () => Promise<unknown>][] = [
    ["status", () => t.get(`/api/projects/${id}/status`), () => git("status").then(() => git("diff", "HEAD"))],
    ["completion, one match", () => t.get(`/api/projects/${id}/paths?q=file-99999`), list],
    ["completion, all match", () => t.get(`/api/projects/${id}/paths?q=e`), list],
    ["snapshot", snapshot, () => promisify(execFile)("sh", ["-c", stage], { cwd: path, env: t.env })],
  ];
  const rows = [];
  for (const [name, ours, theirs] of works) {
    const side = (work: () => Promise<unknown>) => (round: number) => {
      appendFileSync(join(path, pathOf(0)), `// ${round}\n`);
      return timed(work);
    };
    await read(t);
    const times = await interleave({ ours: side(ours), theirs: side(theirs) }, { rounds: 9, warmUps: 1, pauseMs: 0 });
    const [own, bare] = [median(times.ours), median(times.theirs)];
    const pause = name === "snapshot" ? "see the turns" : ms((await read(t)).busy);
    rows.push([name, ms(own), ms(bare), (own / bare).toFixed(2), pause]);
  }
  printTable("A repository of 100,000 files", ["work", "Throughline", "bare git", "ratio", "longest pause"], rows);
}

async function benchDisk(t: Installation, project): Promise<void> {
  const folder = join(t.dataFolder, "checkpoints");
  const diskKb = (): number => Number.parseInt(execFileSync("du", ["-sk", folder], { encoding: "utf8" }), 10);
  let [edits, lastKb] = [0, 0];
  const rows: string[][] = [];
  async function measure(name: string, chats: { id: string }[]): Promise<void> {
    await read(t);
    const times = [];
    for (const chat of chats) {
      t.api.next(bash(`echo changed >> ${pathOf(++edits)}`), "Done.");
      const start = performance.now();
      const turn = await t.say(chat, "Edit");
      times.push(performance.now() - start);
      const { files } = await t.get(`/api/turns/${turn.id}/changes`);
      if (files.length !== 1) throw new Error(`The turn changed one file, and its checkpoint has ${files.length}.`);
    }
    const added = (diskKb() - lastKb) / chats.length;
    lastKb = diskKb();
    rows.push([name, ms(median(times)), ms((await read(t)).busy), `${Math.round(added)} KB`]);
  }
  const chat = await t.chat(project);
  await measure("the first", [chat]);
  await measure(`the next ${scaled(500)}`, Array(scaled(500)).fill(chat));
  const inWorktrees = [];
  for (let count = 0; count < scaled(10); count++) inWorktrees.push(await t.chat(project, { worktree: true }));
  await measure(`the first in each of ${inWorktrees.length} worktrees`, inWorktrees);
  await measure("the second there", inWorktrees);
  printTable("Turns whose command changes one file", ["turns", "median", "longest pause", "disk for each"], rows);
}

async function makeRepository(t: Installation): Promise<string> {
  const path = t.folder();
  const git = (args: string[], input = ""): Buffer => execFileSync("git", args, { cwd: path, env: t.env, input });
  const files = Array.from({ length: FILES }, (_, file) => {
    const text = `// ${pathOf(file)}\n`.repeat(20);
    return `M 100644 inline ${pathOf(file)}\ndata ${text.length}\n${text}\n`;
  });
  git(["init", "--quiet", "--initial-branch=main"]);
  const commit = "commit refs/heads/main\ncommitter Test <test@example.invalid> 0 +0000\ndata 5\nFirst\n";
  git(["fast-import", "--quiet"], commit + files.join(""));
  git(["reset", "--quiet", "--hard"]);
  // Git rereads the files that are as new as its index, until it writes that again.
  await delay(1100);
  git(["status"]);
  return path;
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const ms = (time: number): string => `${Math.round(time)} ms`;
