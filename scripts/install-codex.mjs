// Installs the Codex that the tests run. At 400 MB it is no devDependency, which `npm start` would install as well.
import { readFileSync } from "node:fs";
import { installForTests, testFolderOf } from "./install-for-tests.mjs";

const { peerDependencies } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
const version = peerDependencies["@openai/codex"].replace(">=", "");
const folder = testFolderOf("codex", version);

/** The folder to put on the path. */
export const codexFolder = `${folder}/node_modules/.bin`;

export function installCodex() {
  installForTests("Codex", `@openai/codex@${version}`, folder, ["--include=optional"]);
}
