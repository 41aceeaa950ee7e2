// Installs the pi that the tests run. At 200 MB it is no devDependency, which `npm start` would install as well.
import { installForTests, testFolderOf } from "./install-for-tests.mjs";

const version = "0.73.1";
const folder = testFolderOf("pi", version);

export const piCli = `${folder}/node_modules/@mariozechner/pi-coding-agent/dist/cli.js`;

export function installPi() {
  installForTests("pi", `@mariozechner/pi-coding-agent@${version}`, folder, ["--omit=optional", "--ignore-scripts"]);
}
