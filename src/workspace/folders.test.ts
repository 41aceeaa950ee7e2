import { realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test, vi } from "vitest";
import { makeDataFolder } from "../setup/data-folder.ts";
import { resolveFolder } from "./folders.ts";

test("a project's folder and the data folder are named as the disk spells them", () => {
  // On a Mac only the native call gives the disk's spelling.
  const native = vi.spyOn(realpathSync, "native").mockImplementation((path) => String(path).toUpperCase());
  onTestFinished(() => native.mockRestore());
  expect(resolveFolder(tmpdir(), "/")).toBe(tmpdir().toUpperCase());
  expect(makeDataFolder(tmpdir())).toBe(tmpdir().toUpperCase());
});
