// Installs the clients that the tests run. They are no devDependencies, which `npm start` would install as well: pi takes
// 200 MB, and acpx asks for a newer Node than ours.
import { installForTests, testFolderOf } from "./install-for-tests.mjs";

const [piVersion, acpxVersion] = ["0.73.1", "0.19.1"];
const [piFolder, acpxFolder] = [testFolderOf("pi", piVersion), testFolderOf("acpx", acpxVersion)];

export const piCli = `${piFolder}/node_modules/@mariozechner/pi-coding-agent/dist/cli.js`;
export const acpxCli = `${acpxFolder}/node_modules/acpx/dist/cli.js`;

export function installClients() {
  const flags = ["--ignore-scripts", "--loglevel=error"];
  installForTests("pi", `@mariozechner/pi-coding-agent@${piVersion}`, piFolder, [...flags, "--omit=optional"]);
  installForTests("acpx", `acpx@${acpxVersion}`, acpxFolder, flags);
}
