import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { install, other } from "../harness/index.ts";
import { git, repository, run, summary } from "./repositories.ts";

const png = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
const at = (project, route, path) => `/api/projects/${project.id}/${route}?${new URLSearchParams({ path })}`;

test("files are listed and previewed as people saved them", async () => {
  const t = await install();
  const files = {
    "src/b10.ts": "",
    "src/b9.ts": "",
    "bom.md": "\ufeff# Title\r\nText\r\n",
    "wide.txt": Buffer.from("\ufeffwide\r\n", "utf16le"),
    "long.txt": "😀".repeat(limits.previewBytes / 4 + 1),
    "picture.txt": png,
    "data.bin": Buffer.from([1, 0, 2]),
    "page.svg": "<svg><script>alert(1)</script></svg>",
  };
  const project = await t.project({ path: repository(t, files) });
  const preview = (path) => t.get(at(project, "preview", path));

  expect((await t.get(at(project, "files", ""))).items.slice(0, 2).map(({ name }) => name)).toEqual(["src", "bom.md"]);
  expect((await t.get(at(project, "files", "src"))).items.map(({ path }) => path)).toEqual(["src/b9.ts", "src/b10.ts"]);
  expect((await preview("bom.md")).text).toBe("# Title\nText\n");
  expect((await preview("wide.txt")).text).toBe("wide\n");
  expect(await preview("src/b9.ts")).toMatchObject({ kind: "text", text: "" });
  expect(await preview("long.txt")).toMatchObject({ isCut: true, bytes: limits.previewBytes + 4 });
  expect([(await preview("picture.txt")).kind, (await preview("data.bin")).kind]).toEqual(["image", "binary"]);
  const typeOf = async (path) => (await t.request("GET", at(project, "raw", path))).headers.get("content-type");
  expect([await typeOf("picture.txt"), await typeOf("page.svg")]).toEqual(["image/png", "application/octet-stream"]);
  expect(await t.get(at(project, "raw", "page.svg"))).toBe(files["page.svg"]);
  expect((await t.request("GET", at(project, "preview", "gone.txt"))).status).toBe(404);

  await t.patch(`/api/projects/${project.id}`, { pinnedFiles: ["bom.md"] });
  await t.restart();
  expect((await t.get(`/api/projects/${project.id}`)).pinnedFiles).toEqual(["bom.md"]);
});

test("no path leaves the project", async () => {
  const t = await install({ database: "sqlite" });
  const path = t.folder({ "in.txt": "inside", "..dots": "fine" }, "app");
  const outside = t.folder({ "secret.txt": "classified" }, "app-secrets");
  symlinkSync(outside, join(path, "folder-link"));
  symlinkSync(join(outside, "secret.txt"), join(path, "file-link"));
  symlinkSync("in.txt", join(path, "inner-link"));
  symlinkSync("loop", join(path, "loop"));
  execFileSync("mkfifo", [join(path, "pipe")]);
  const project = await t.project({ path });
  const statusOf = async (route, path) => (await t.request("GET", at(project, route, path))).status;

  for (const route of ["files", "preview", "raw"]) {
    for (const bad of [
      "../app-secrets/secret.txt",
      "x/../../app-secrets",
      join(outside, "secret.txt"),
      "in.txt\0",
      "pipe",
      "loop",
    ]) {
      expect(await statusOf(route, bad), `${route} ${bad}`).toBe(400);
    }
    for (const link of ["file-link", "folder-link", "folder-link/secret.txt"])
      expect(await statusOf(route, link)).toBe(403);
  }
  expect([await statusOf("preview", "inner-link"), await statusOf("preview", "..dots")]).toEqual([200, 200]);
  const closed = (await t.get(at(project, "files", ""))).items.filter(({ kind }) => kind === "closed");
  expect(closed.map(({ name }) => name)).toEqual(["file-link", "folder-link", "loop", "pipe"]);
  expect((await t.request("PATCH", `/api/projects/${project.id}`, { pinnedFiles: ["../x"] })).status).toBe(400);
  expect(await statusOf("status", "../app-secrets")).toBe(400);

  const aroundData = await t.project({ path: t.root });
  expect((await t.request("GET", at(aroundData, "raw", "data/throughline.db"))).status).toBe(403);
  expect((await t.request("GET", `${at(aroundData, "files", "")}&chatId=${(await t.chat(project)).id}`)).status).toBe(
    400,
  );
});

test("status shows all that is not committed, and a commit takes the chosen files and leaves the rest staged", async () => {
  const t = await install();
  const root = repository(t, { "app/a.txt": "one\n", "app/gone.txt": "x\n", "app/same.txt": "s\n", "other.txt": "" });
  const path = t.folder(
    { "a.txt": "two\n", "same.txt": "s\n", "--all": "d\n", "a?txt": "wild\n", "staged.txt": "s\n" },
    join(root, "app"),
  );
  t.folder({ "other.txt": "changed" }, root);
  rmSync(join(path, "gone.txt"));
  git(t, path, "add", "staged.txt");
  const project = await t.project({ path });
  const status = () => t.get(`/api/projects/${project.id}/status`);
  const commit = (body) => t.request("POST", `/api/projects/${project.id}/commits`, body);

  expect(summary(await status())).toEqual([
    "added --all",
    "modified a.txt",
    "added a?txt",
    "deleted gone.txt",
    "added staged.txt",
  ]);
  expect(await status()).toMatchObject({ branch: "main", files: { 1: { patch: "@@ -1 +1 @@\n-one\n+two\n" } } });
  const message = "--amend $(touch pwned)\n\n# not a comment";
  expect((await commit({ message, paths: ["--all", "a?txt", "gone.txt"] })).body.id).toBe(
    git(t, path, "rev-parse", "HEAD"),
  );
  expect(git(t, path, "log", "-1", "--format=%B")).toBe(message);
  expect(git(t, root, "status", "--short")).toBe(" M app/a.txt\nA  app/staged.txt\n M other.txt");
  await commit({ message: "The rest" });
  expect(git(t, root, "status", "--short")).toBe(" M other.txt");
  expect((await commit({ message: "Again" })).body.detail).toBe("There is nothing to commit.");
  expect((await commit({ message: " " })).status).toBe(400);
});

test("a commit that a hook refuses says why and stages nothing, and a first commit works", async () => {
  const t = await install();
  repository(t);
  const project = await t.post("/api/projects", { name: "Notes" });
  t.folder({ "new.txt": "new\n", ".git/hooks/pre-commit": "#!/bin/sh\necho lint failed; exit 1\n" }, project.path);
  chmodSync(join(project.path, ".git/hooks/pre-commit"), 0o755);
  const commit = () => t.request("POST", `/api/projects/${project.id}/commits`, { message: "First" });

  expect(summary(await t.get(`/api/projects/${project.id}/status`))).toEqual(["added new.txt"]);
  expect((await commit()).body.detail).toContain("lint failed");
  expect(git(t, project.path, "status", "--short")).toBe("?? new.txt");
  rmSync(join(project.path, ".git/hooks/pre-commit"));
  expect((await commit()).status).toBe(201);
  expect(await t.get(`/api/projects/${(await t.project()).id}/status`)).toMatchObject({ isRepository: false });
});

test("looking at a repository runs nothing that it names", async () => {
  const t = await install();
  const path = repository(t, {
    "a.txt": "one\n",
    "b.md": "one\n",
    ".gitattributes": "*.txt filter=a=b diff=x\n*.md filter=p\n",
  });
  const marks = t.folder();
  const settings = [
    "core.fsmonitor",
    "filter.a=b.clean",
    "filter.p.process",
    "diff.x.textconv",
    "diff.x.command",
    "diff.external",
  ];
  for (const key of settings) git(t, path, "config", key, `touch ${marks}/${key}; cat`);
  git(t, path, "config", "filter.p.required", "true");
  t.folder(
    {
      "a.txt": "two\n",
      "b.md": "two\n",
      "c.txt": "",
      ".git/hooks/post-index-change": `#!/bin/sh\ntouch ${marks}/hook\n`,
    },
    path,
  );
  chmodSync(join(path, ".git/hooks/post-index-change"), 0o755);
  const project = await t.project({ path });

  expect(summary(await t.get(`/api/projects/${project.id}/status`))).toEqual([
    "modified a.txt",
    "modified b.md",
    "added c.txt",
  ]);
  const turn = await run(t, await t.chat(project, { model: other }), "echo three > a.txt");
  expect(summary(await t.get(`/api/turns/${turn.id}/changes`))).toEqual(["modified a.txt"]);
  expect(readdirSync(marks)).toEqual([]);
});

test("a diff too long for one answer still lists every file, and gives each by its path", async () => {
  const t = await install();
  const path = repository(t);
  const names = ["a", "b", "c", "d", "e", "f"];
  t.folder(
    Object.fromEntries(names.map((name) => [name, `${name.repeat(99)}\n`.repeat(limits.diffBytes / 500)])),
    path,
  );
  const project = await t.project({ path });
  const { files } = await t.get(`/api/projects/${project.id}/status`);

  expect(files.map(({ path, patch }) => `${path} ${patch?.at(-2)}`)).toEqual([
    "a a",
    "b b",
    "c c",
    "d d",
    "e undefined",
    "f undefined",
  ]);
  expect((await t.get(at(project, "status", "f"))).files[0].patch).toContain("+fff");
  expect(existsSync(join(path, ".git/index.lock"))).toBe(false);
});
