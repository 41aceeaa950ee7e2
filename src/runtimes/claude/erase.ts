import { existsSync } from "node:fs";
import { readdir, readFile, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { BoundSession } from "../../chat/binding.ts";
import { type ClaudeInstallation, projectFolderName, transcriptPath } from "./installation.ts";
import { parseRecord } from "./transcript-file.ts";

/** The session's own folder stays: it holds tool results that were too long to send, which the history names. */
export function forgetSession(installation: ClaudeInstallation, bound: BoundSession): Promise<void> {
  const transcript = transcriptPath(installation, bound);
  return remove([transcript, join(dirname(transcript), bound.sessionId, "subagents")]);
}

export async function eraseSession(installation: ClaudeInstallation, bound: BoundSession): Promise<void> {
  const configFolder = bound.configFolder ?? installation.configFolder;
  const transcript = transcriptPath(installation, bound);
  await remove([
    // Only the transcript names its plans, so it goes last.
    ...(await ownPlans(configFolder, transcript)),
    ...["tasks", "file-history", "session-env"].map((name) => join(configFolder, name, bound.sessionId)),
    join(dirname(transcript), bound.sessionId),
    transcript,
  ]);
}

export function eraseMemory(installation: ClaudeInstallation, folder: string, configFolders: string[]): Promise<void> {
  const memoryIn = (configFolder: string): string =>
    join(configFolder, "projects", projectFolderName(folder), "memory");
  return remove([installation.configFolder, ...configFolders].map(memoryIn));
}

/** A fork goes on with its parent's plan, which then stays for as long as a transcript beside this one names it. */
async function ownPlans(configFolder: string, transcript: string): Promise<string[]> {
  const pathOf = (name: string): string => join(configFolder, "plans", `${name}.md`);
  const plans = new Set((await planNamesIn(transcript)).map(pathOf).filter(existsSync));
  const folder = dirname(transcript);
  for (const file of plans.size > 0 ? await readdir(folder) : []) {
    if (file !== basename(transcript))
      for (const name of await planNamesIn(join(folder, file))) plans.delete(pathOf(name));
  }
  return [...plans];
}

async function planNamesIn(transcript: string): Promise<string[]> {
  const names = new Set<string>();
  for (const line of (await readFile(transcript, "utf8").catch(() => "")).split("\n")) {
    const slug = line.includes('"slug":') ? parseRecord(line)?.slug : undefined;
    if (typeof slug === "string" && /^[\w-]+$/.test(slug)) names.add(slug);
  }
  return [...names];
}

async function remove(paths: string[]): Promise<void> {
  for (const path of paths) await rm(path, { force: true, recursive: true });
}
