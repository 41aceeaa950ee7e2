import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Git } from "./git.ts";
import { joinRecords } from "./raw-paths.ts";
import { writeTrees } from "./trees.ts";

test.each(["sha1", "sha256"])("with %s, a tree is the one that git's own index gives", async (format) => {
  const root = mkdtempSync(join(tmpdir(), "throughline-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const git = new Git(root, { PATH: process.env.PATH });
  await git.run(["init", "--bare", "--template=", `--object-format=${format}`]);
  const id = await git.line(["hash-object", "-w", "--stdin"], { input: "text" });
  const odd = ["d/a.b", "d/a/x", "d/a0", "d/a-b/c/d", "d/caf\xe9", 'd/"q"\t\n', "d/Z", "top"];
  const clashing = ["d/file", "d/file/inner", "d/folder/inner", "d/folder"];
  const files = [...odd, ...clashing].map((path, at) => [path, `${["100644", "100755", "120000"][at % 3]} ${id}`]);

  const empty = await git.line(["write-tree"]);
  const input = joinRecords(files.map(([path, version]) => `${version}\t${path}`));
  await git.run(["update-index", "-z", "--index-info"], { input });
  expect(await writeTrees(git, [[], files, []])).toEqual([empty, await git.line(["write-tree"]), empty]);
  await expect(writeTrees(git, [[["lost", `100644 ${"1".repeat(id.length)}`]]])).rejects.toThrow("unavailable");
});
