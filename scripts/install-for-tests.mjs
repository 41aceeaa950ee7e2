import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { fileURLToPath } from "node:url";

export function testFolderOf(name, version) {
  return fileURLToPath(new URL(`../node_modules/.cache/${name}-${version}`, import.meta.url));
}

/** Installs a program that only the tests run into a folder of its own, unless it is there. */
export function installForTests(name, spec, folder, flags) {
  // npm writes this file last, so an install that was cut short is run again.
  if (existsSync(`${folder}/node_modules/.package-lock.json`)) return;
  console.error(`Installing ${spec} for the tests.`);
  mkdirSync(folder, { recursive: true });
  const args = ["install", "--prefix", folder, "--no-save", "--no-audit", "--no-fund", ...flags, spec];
  const { status } = spawnSync("npm", args, { stdio: ["ignore", 2, 2] });
  if (status !== 0) throw new Error(`${name} could not be installed. The output above says why.`);
}
