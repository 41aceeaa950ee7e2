// Installs the Codex that the tests run. At 400 MB it is no devDependency, which `npm start` would install as well.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const inRepository = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const { peerDependencies } = JSON.parse(readFileSync(inRepository("package.json"), "utf8"));
const version = peerDependencies["@openai/codex"].replace(">=", "");
const folder = inRepository(`node_modules/.cache/codex-${version}`);

/** The folder to put on the path. */
export const codexFolder = `${folder}/node_modules/.bin`;

export function installCodex() {
  // npm writes this file last, so an install that was cut short is run again.
  if (existsSync(`${folder}/node_modules/.package-lock.json`)) return;
  console.error(`Installing Codex ${version} for the tests.`);
  mkdirSync(folder, { recursive: true });
  const args = ["install", "--prefix", folder, "--no-save", "--include=optional", "--no-audit", "--no-fund"];
  const { status } = spawnSync("npm", [...args, `@openai/codex@${version}`], { stdio: ["ignore", 2, 2] });
  if (status !== 0) throw new Error("Codex could not be installed. The output above says why.");
}
