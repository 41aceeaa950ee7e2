import { mkdirSync } from "node:fs";
import { lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Sandbox } from "../sandbox.ts";
import { type ClaudeConfig, projectFolderName } from "./config.ts";

function transcriptsOf({ configFolder }: ClaudeConfig, folder: string): string {
  return join(configFolder, "projects", projectFolderName(folder));
}

/**
 * The whole binary is confined, and with it its file tools, hooks and MCP servers. Of the config folder it keeps only
 * the transcripts and memory of its own working folder.
 */
export function confineBinary(
  config: ClaudeConfig,
  sandbox: Sandbox,
  { command, args, cwd = "" }: { command: string; args: string[]; cwd?: string },
  script?: string,
): { command: string; args: string[] } {
  const transcripts = transcriptsOf(config, cwd);
  mkdirSync(transcripts, { recursive: true, mode: 0o700 });
  return sandbox.confine(
    { command, args },
    { readable: script ? [command, script] : [command], writable: [transcripts] },
  );
}

/** We write transcripts from outside the sandbox, so a link that the agent left among them could lead anywhere. */
export function removeLinks(config: ClaudeConfig, folder: string): Promise<void> {
  return removeLinksAt(transcriptsOf(config, folder));
}

export async function removeLinksAt(path: string): Promise<void> {
  if ((await lstat(path).catch(() => null))?.isSymbolicLink()) return rm(path, { force: true });
  for (const entry of await readdir(path, { withFileTypes: true }).catch(() => [])) {
    if (entry.isDirectory()) await removeLinksAt(join(path, entry.name));
    else if (!entry.isFile()) await rm(join(path, entry.name), { force: true });
  }
}
