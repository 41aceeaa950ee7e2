import { mkdir, realpath, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { stringify } from "smol-toml";
import type { Credential } from "./credential.ts";
import { type Table, tableOf } from "./user-config.ts";
import { type CodexSetup, hooksFor } from "./user-setup.ts";

/**
 * Makes a new home for one process. In the user's own, Codex would obey their allow rules, record trust in their
 * settings, and list our threads among theirs. `settings` have dotted keys, and override the user's.
 */
export async function makeHome(
  home: string,
  credential: Credential,
  settings: Table,
  setup?: CodexSetup,
): Promise<void> {
  await removeHome(home);
  await mkdir(home, { recursive: true, mode: 0o700 });
  const config = structuredClone(setup?.settings ?? {});
  if (setup && config.hooks) {
    config.hooks = hooksFor(setup, await realpath(home));
    // A hook's command may name its script by way of CODEX_HOME.
    await symlink(join(setup.folder, "hooks"), join(home, "hooks"));
  }
  for (const [key, value] of Object.entries(settings)) if (value !== undefined) set(config, key.split("."), value);
  for (const [name, text] of Object.entries({ ...setup?.files, "config.toml": stringify(config) })) {
    await mkdir(dirname(join(home, name)), { recursive: true });
    await writeFile(join(home, name), text, { mode: 0o600 });
  }
  // Codex follows the link, also to lock and replace the file, so a refreshed token reaches the user's terminal.
  if (credential.kind === "login") await symlink(credential.file, join(home, "auth.json"));
}

export function removeHome(home: string): Promise<void> {
  return rm(home, { force: true, recursive: true, maxRetries: 3 });
}

function set(table: Table, [name = "", ...rest]: string[], value: unknown): void {
  table[name] = rest.length > 0 ? tableOf(table[name]) : value;
  if (rest.length > 0) set(tableOf(table[name]), rest, value);
}
