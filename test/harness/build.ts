import { execFileSync } from "node:child_process";
import { installClients } from "../../scripts/install-clients.mjs";
import { installCodex } from "../../scripts/install-codex.mjs";

/** Tests run the built CLI and web app, which must not be stale when one file is run alone. */
export function setup() {
  execFileSync(process.execPath, ["scripts/prepare.mjs"], { stdio: "inherit" });
  installCodex();
  installClients();
}
