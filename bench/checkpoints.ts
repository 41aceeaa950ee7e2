import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { credentialsIn } from "../src/projects/checkpoints/credentials.ts";
import { ShadowRepository } from "../src/projects/checkpoints/shadow.ts";
import { takeSnapshot } from "../src/projects/checkpoints/snapshot.ts";
import { startInstallation } from "../test/harness/installation.ts";
import { median, printTable } from "./figures.ts";

const rounds = 9;

/** A snapshot beside the least that git itself needs for one: `git add --all` and `git write-tree`. */
export async function benchCheckpoints(): Promise<void> {
  const t = await startInstallation({ server: "none" });
  const rows = [];
  for (const count of [2000, 20_000]) {
    const names = Array.from({ length: count }, (_, index) => `src/${index % 100}/${index}.ts`);
    const folder = t.folder(Object.fromEntries(names.map((name) => [name, `// ${name}\n`.repeat(100)])));
    const git = (...args: string[]): Buffer => execFileSync("git", args, { cwd: folder, env: t.env, stdio: "pipe" });
    git("init");
    const shadow = new ShadowRepository(
      join(t.dataFolder, String(count)),
      folder,
      t.env,
      (_, job) => job(),
      credentialsIn(folder, t),
    );
    const times = { ours: [] as number[], bare: [] as number[] };
    for (let round = 0; round <= rounds; round++) {
      t.folder({ "src/0/0.ts": `// ${round}\n` }, folder);
      times.bare.push(await timed(() => [git("add", "--all"), git("write-tree")]));
      times.ours.push(await timed(() => shadow.exclusively(() => takeSnapshot(t, shadow))));
    }
    const [ours = 0, bare = 0] = [times.ours.shift(), times.bare.shift()];
    rows.push(
      rowOf(count, "first", ours, bare),
      rowOf(count, "one file changed", median(times.ours), median(times.bare)),
    );
  }
  await t.close();
  printTable("One snapshot of a folder", ["files", "snapshot", "Throughline", "bare git", "ratio"], rows);
}

async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function rowOf(count: number, which: string, ours: number, bare: number): (string | number)[] {
  return [count, which, `${Math.round(ours)} ms`, `${Math.round(bare)} ms`, (ours / bare).toFixed(1)];
}
