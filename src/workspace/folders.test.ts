import { tmpdir } from "node:os";
import { expect, test, vi } from "vitest";
import { makeDataFolder } from "../setup/data-folder.ts";
import { resolveFolder } from "./folders.ts";

// On a Mac only the native call gives the disk's spelling.
vi.mock("node:fs", async (original) => ({
  ...(await original<object>()),
  realpathSync: Object.assign((path: string) => path, { native: (path: string) => path.toUpperCase() }),
}));

test("a project's folder and the data folder are named as the disk spells them", () => {
  expect(resolveFolder(tmpdir(), "/")).toBe(tmpdir().toUpperCase());
  expect(makeDataFolder(tmpdir())).toBe(tmpdir().toUpperCase());
});
