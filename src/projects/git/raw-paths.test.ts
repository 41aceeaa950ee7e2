import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { isPlainFolder } from "./raw-paths.ts";

test("a subfolder counts where the project's own path is spelled otherwise, but not behind a link", async () => {
  const root = mkdtempSync(join(tmpdir(), "throughline-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  mkdirSync(join(root, "Code/app/src/deep"), { recursive: true });
  // This link acts as a disk that ignores case.
  symlinkSync("Code", join(root, "typed"));
  symlinkSync("src", join(root, "Code/app/link"));
  const paths = [".", "src/deep", "link/deep", "gone"];
  const verdicts = await Promise.all(paths.map((path) => isPlainFolder(join(root, "typed/app"), path)));
  expect(verdicts).toEqual([true, true, false, false]);
});
