import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Git } from "./git.ts";
import { findRepository } from "./repository.ts";

test("a folder outside every repository needs no git, and a repository's path may hold a line break", async () => {
  const above = realpathSync(mkdtempSync(join(tmpdir(), "throughline-")));
  onTestFinished(() => rmSync(above, { recursive: true }));
  const [root, env] = [join(above, "two\nlines"), { PATH: process.env.PATH }];
  mkdirSync(join(root, "app"), { recursive: true });
  expect(await findRepository(join(root, "app"), { PATH: "/nowhere" })).toBe(null);

  await new Git(root, env).run(["init", "--template="]);
  expect(await findRepository(join(root, "app"), env)).toMatchObject({
    root,
    prefix: "app",
    gitFolder: join(root, ".git"),
    index: join(root, ".git/index"),
    objects: join(root, ".git/objects"),
  });
});
