import { execFileSync } from "node:child_process";
import { installCodex } from "../../scripts/install-codex.mjs";
import { installPi } from "../../scripts/install-pi.mjs";

/** Tests run the built CLI and web app, which must not be stale when one file is run alone. */
export function setup() {
  execFileSync(process.execPath, ["scripts/prepare.mjs"], { stdio: "inherit" });
  installCodex();
  installPi();
}
