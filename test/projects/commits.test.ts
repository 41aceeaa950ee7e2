import { appendFileSync, chmodSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { install } from "../harness/index.ts";
import { git, read, repository, summary } from "./repositories.ts";

async function opened(t, files) {
  const path = repository(t, files);
  const { id } = await t.project({ path });
  const commit = async (choice) =>
    (await t.request("POST", `/api/projects/${id}/commits`, { message: "Made", ...choice })).body;
  return {
    id,
    path,
    commit,
    status: () => t.get(`/api/projects/${id}/status`),
    write: (more) => t.folder(more, path),
    git: (...args) => git(t, path, ...args),
    hook(name, script) {
      writeFileSync(join(path, ".git/hooks", name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    },
  };
}

/** The branches main and side have each changed a.txt, and side has added a file. */
async function diverged(t, side = { "a.txt": "side\n" }, main = { "a.txt": "main\n" }) {
  const r = await opened(t, { "a.txt": "one\n", "own.txt": "own\n" });
  r.git("switch", "--create", "side");
  r.write({ ...side, "new.txt": "new\n" });
  r.git("add", ".");
  r.git("commit", "--message=Side");
  r.git("switch", "main");
  r.write(main);
  r.git("commit", "--all", "--message=Main");
  return { ...r, clash: (...args) => expect(() => r.git(...args)).toThrow() };
}

test("a listed deletion is committed as a deletion, however it is asked for", async () => {
  const t = await install();
  for (const choose of [() => ({}), () => ({ paths: [".env", ".gitignore"] }), ({ files }) => ({ files })]) {
    const r = await opened(t, { ".env": "KEY=\n" });
    r.write({ ".env": "KEY=real\n", ".gitignore": ".env\n" });
    r.git("rm", "--cached", ".env");
    const status = await r.status();
    expect(summary(status)).toEqual(["deleted .env", "added .gitignore"]);
    await r.commit(choose(status));
    expect([r.git("ls-tree", "--name-only", "HEAD"), r.git("status", "-s")]).toEqual([".gitignore", ""]);
    expect(read(r.path, ".env")).toBe("KEY=real\n");
  }
});

test("a commit is refused once a chosen file, its last commit or the branch is not as listed", async () => {
  const t = await install();
  const r = await opened(t, { "a.txt": "one\n", "b.txt": "one\n", "gone.txt": "x\n" });
  r.write({ "a.txt": "two\n", "b.txt": "two\n", "large.bin": Buffer.alloc(3 * 2 ** 20) });
  rmSync(join(r.path, "gone.txt"));
  const changes = [
    ["a.txt", () => appendFileSync(join(r.path, "a.txt"), "unseen\n")],
    ["a.txt", () => chmodSync(join(r.path, "a.txt"), 0o755)],
    ["large.bin", () => appendFileSync(join(r.path, "large.bin"), "x")],
    ["gone.txt", () => r.write({ "gone.txt": "back\n" })],
    ["b.txt", () => r.write({ "b.txt": "one\n" })],
    ["a.txt", () => r.git("switch", "--create", "other")],
  ];
  for (const [name, change] of changes) {
    const { files } = await r.status();
    change();
    expect((await r.commit({ files })).detail).toContain(`out of date for ${name}`);
  }
  expect([r.git("log", "--format=%s"), r.git("diff", "--cached")]).toEqual(["First", ""]);

  const files = (await r.status()).files.filter(({ path }) => path === "a.txt");
  r.write({ "b.txt": "three\n", "later.txt": "" });
  r.git("add", "a.txt");
  await r.commit({ files });
  expect(r.git("show", "--name-only", "--format=")).toBe("a.txt");
});

test("renames, modes, links, odd names and partly staged files are committed as listed, and the rest stays staged", async () => {
  const t = await install();
  const r = await opened(t, { "old.txt": "moved\n", "run.sh": "", "part.txt": "0\n", "other.txt": "0\n", place: "" });
  r.write({ "part.txt": "1\n", "other.txt": "1\n" });
  r.git("add", ".");
  rmSync(join(r.path, "place"));
  r.write({ "part.txt": "2\n", "other.txt": "2\n", "place/inner": "" });
  renameSync(join(r.path, "old.txt"), join(r.path, "new.txt"));
  chmodSync(join(r.path, "run.sh"), 0o755);
  symlinkSync("nowhere", join(r.path, "link"));
  writeFileSync(Buffer.from(`${r.path}/caf\xe9\t.txt`, "latin1"), "");

  expect((await r.commit({ paths: ["place/inner"] })).detail).toContain("would also delete place");
  expect((await r.commit({ paths: ["part.txt", "typo"] })).detail).toContain("no file typo");
  await r.commit({ files: (await r.status()).files.filter(({ path }) => path !== "other.txt") });
  expect(r.git("status", "--short")).toBe("MM other.txt");
  expect(["HEAD:part.txt", "HEAD:other.txt", ":other.txt"].map((name) => r.git("show", name))).toEqual(["2", "0", "1"]);
  expect(r.git("ls-tree", "HEAD", "link", "run.sh")).toMatch(/^120000 .*\n100755 /);
});

test("hooks see the commit, a refusal puts the index back, and a write during a hook stays out", async () => {
  const t = await install();
  const r = await opened(t, { "a.txt": "0\n", "b.txt": "0\n" });
  r.write({ "a.txt": "1\n", "b.txt": "1\n", "meant.txt": "m\n" });
  r.git("add", "a.txt", "b.txt");
  r.git("add", "--intent-to-add", "meant.txt");
  r.write({ "a.txt": "2\n" });
  const before = r.git("status", "--porcelain=v2");
  r.hook("pre-commit", "git diff --cached --name-only; exit 1");
  expect((await r.commit({ paths: ["a.txt", "meant.txt"] })).detail).toBe("git commit failed: a.txt\nmeant.txt");
  expect(r.git("status", "--porcelain=v2")).toBe(before);

  r.hook("pre-commit", "echo late >> a.txt; echo tidy > meant.txt; git add meant.txt");
  expect((await r.commit({ paths: ["a.txt", "meant.txt"] })).changedByHooks).toEqual(["meant.txt"]);
  expect([r.git("show", "HEAD:a.txt"), r.git("status", "--short")]).toEqual(["2", " M a.txt\nM  b.txt"]);
  expect(readdirSync(join(r.path, ".git")).filter((name) => name.includes("index"))).toEqual(["index"]);
});

test("of two commits of one file at once, one is made and the index agrees with it", async () => {
  const t = await install();
  const r = await opened(t, { "a.txt": "0\n" });
  r.write({ "a.txt": "1\n" });
  const answers = await Promise.all([r.commit(), r.commit()]);
  expect(answers.flatMap(({ detail }) => detail ?? [])).toEqual(["There is nothing to commit."]);
  expect([r.git("log", "--format=%s"), r.git("status", "--short")]).toEqual(["Made\nFirst", ""]);
});

test("a merge is committed whole, and only once its conflicts are resolved", async () => {
  const t = await install();
  const r = await diverged(t);
  r.clash("merge", "side");
  expect(await r.status()).toMatchObject({ operation: "merge", conflicts: ["a.txt"] });
  expect((await r.commit({ paths: ["new.txt"] })).detail).toContain("merge. A conflict is still open in a.txt");
  r.git("add", "a.txt");
  expect((await r.commit()).detail).toContain("still open in a.txt");
  r.git("checkout", "--merge", "a.txt");
  r.write({ "a.txt": "both\n=======\n", "own.txt": "unrelated\n" });

  expect(await r.status()).toMatchObject({ operation: "merge", conflicts: [], refusal: null });
  expect((await r.commit({ paths: ["a.txt"] })).detail).toContain("leave out its changes to new.txt");
  await r.commit({ paths: ["a.txt", "new.txt"] });
  expect([r.git("rev-parse", "HEAD^2"), r.git("status", "-s")]).toEqual([r.git("rev-parse", "side"), " M own.txt"]);
  expect((await r.status()).operation).toBe(null);
});

test("a conflict without markers waits for git add, and a merge that changes nothing can be ended", async () => {
  const t = await install();
  const r = await diverged(t, { "a.txt": "\0side" }, { "a.txt": "\0main" });
  r.clash("merge", "side");
  expect((await r.commit()).detail).toContain("still open in a.txt");
  r.git("add", "a.txt");
  rmSync(join(r.path, "new.txt"));
  expect((await r.status()).files).toEqual([]);
  await r.commit({ files: [] });
  expect([r.git("rev-parse", "HEAD^2"), r.git("status", "-s")]).toEqual([r.git("rev-parse", "side"), ""]);
});

test("nothing is committed in the middle of another operation, or with the markers that a stash left", async () => {
  const t = await install();
  const r = await diverged(t);
  const patch = join(t.folder({ patch: `${r.git("format-patch", "--stdout", "-1", "side")}\n` }), "patch");
  const starts = [
    ["rebase", "side"],
    ["rebase", "--apply", "side"],
    ["cherry-pick", "side"],
    ["revert", "side"],
    ["am", patch],
    ["bisect", "start"],
  ];
  for (const [operation, ...args] of starts) {
    if (operation === "bisect") r.git(operation, ...args);
    else r.clash(operation, ...args);
    const head = r.git("rev-parse", "HEAD");
    r.write({ "a.txt": "resolved\n" });
    r.git("add", "a.txt");
    expect((await r.status()).operation).toBe(operation);
    expect(await r.commit()).toMatchObject({ status: 409, remedy: expect.stringContaining(`git ${operation} `) });
    expect(r.git("rev-parse", "HEAD")).toBe(head);
    r.git(operation, operation === "bisect" ? "reset" : "--abort");
  }
  r.git("stash");
  r.write({ "a.txt": "<<<<<<< an example\n=======\n>>>>>>> of markers\n" });
  expect((await r.commit()).id).toBe(r.git("rev-parse", "HEAD"));
  r.clash("stash", "pop");
  r.git("add", "a.txt");
  expect((await r.commit()).detail).toBe("A conflict is still open in a.txt.");
});

test("the CLI says what git is in the middle of, and commits the list that it showed", {
  timeout: 60_000,
}, async () => {
  const t = await install();
  const r = await diverged(t);
  const cli = (...args) => t.cli([...args, "--project", r.id]);
  r.clash("merge", "side");
  expect((await cli("status")).stdout).toContain("middle of a merge. A conflict is still open in a.txt");
  r.write({ "a.txt": "both\n" });
  const [, listId] = /--expect (\w+)/.exec((await cli("status")).stderr);
  r.write({ "a.txt": "both\nunseen\n" });
  expect((await cli("commit", "-m", "Merge", "--expect", listId)).stderr).toContain("Nothing was committed");
  r.write({ "a.txt": "both\n" });
  await cli("commit", "-m", "Merge", "--expect", listId);
  expect(r.git("log", "-1", "--merges", "--format=%s")).toBe("Merge");
});
