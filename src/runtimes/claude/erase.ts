import { existsSync } from "node:fs";
import { lstat, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import type { BoundSession } from "../../chat/binding.ts";
import { type ClaudeConfig, projectFolderName, transcriptPath } from "./config.ts";
import { removeLinksAt } from "./sandboxing.ts";
import { parseRecord } from "./transcript-file.ts";

/** This file names a pruned transcript's plans, so that erasing the session still finds them. */
const plansNote = "plans.jsonl";

/** The session's own folder stays: it holds tool results that were too long to send, which the history names. */
export function forgetSession(config: ClaudeConfig, bound: BoundSession): Promise<void> {
  const transcript = transcriptPath(config, bound);
  return remove([transcript, join(folderOf(transcript), "subagents")]);
}

export async function pruneSession(config: ClaudeConfig, bound: BoundSession): Promise<number> {
  const transcript = transcriptPath(config, bound);
  if (!existsSync(transcript)) return 0;
  // A sandboxed agent may have left a link here, and our write would follow it.
  await removeLinksAt(folderOf(transcript));
  const subagents = join(folderOf(transcript), "subagents");
  const names = await readdir(subagents, { recursive: true }).catch(() => []);
  let bytes = 0;
  for (const path of [transcript, ...names.map((name) => join(subagents, name))])
    bytes += (await lstat(path).catch(() => null))?.size ?? 0;
  const plans = await plansOf(bound.configFolder ?? config.configFolder, transcript);
  if (plans.length > 0) {
    const lines = plans.map((plan) => JSON.stringify({ slug: basename(plan, ".md") }));
    await mkdir(folderOf(transcript), { recursive: true, mode: 0o700 });
    await writeFile(join(folderOf(transcript), plansNote), lines.join("\n"));
  }
  await forgetSession(config, bound);
  return bytes;
}

function folderOf(transcript: string): string {
  return transcript.replace(/\.jsonl$/, "");
}

export async function eraseSession(config: ClaudeConfig, bound: BoundSession): Promise<void> {
  const configFolder = bound.configFolder ?? config.configFolder;
  const transcript = transcriptPath(config, bound);
  await remove([
    // Only the transcript names its plans, so it goes last.
    ...(await ownPlans(configFolder, transcript)),
    ...["tasks", "file-history", "session-env"].map((name) => join(configFolder, name, bound.sessionId)),
    ...(await outputFolders(config, bound)),
    folderOf(transcript),
    transcript,
  ]);
}

/** Finds the folders that hold background commands' output. The binary cuts a long folder name and adds a hash. */
export async function outputFolders({ env }: ClaudeConfig, { folder, sessionId }: BoundSession): Promise<string[]> {
  // The binary composes accents before it names the folder.
  const start = folder
    .normalize("NFC")
    .replace(/[^a-zA-Z0-9]/g, "-")
    .slice(0, 200);
  const folders: string[] = [];
  for (const temporary of new Set([env.CLAUDE_CODE_TMPDIR ?? tmpdir(), "/tmp"])) {
    const root = join(temporary, `claude-${process.getuid?.()}`);
    const names = await readdir(root).catch(() => []);
    folders.push(...names.filter((name) => name.startsWith(start)).map((name) => join(root, name, sessionId)));
  }
  return folders;
}

export function eraseMemory(config: ClaudeConfig, folder: string, configFolders: string[]): Promise<void> {
  const memoryIn = (configFolder: string): string =>
    join(configFolder, "projects", projectFolderName(folder), "memory");
  return remove([config.configFolder, ...configFolders].map(memoryIn));
}

/** A fork goes on with its parent's plan, which then stays for as long as a transcript beside this one names it. */
async function ownPlans(configFolder: string, transcript: string): Promise<string[]> {
  const plans = new Set(await plansOf(configFolder, transcript));
  const folder = dirname(transcript);
  const sessions = new Set((plans.size > 0 ? await readdir(folder) : []).map((name) => folderOf(join(folder, name))));
  sessions.delete(folderOf(transcript));
  for (const other of sessions) for (const plan of await plansOf(configFolder, `${other}.jsonl`)) plans.delete(plan);
  return [...plans];
}

async function plansOf(configFolder: string, transcript: string): Promise<string[]> {
  const plans = new Set<string>();
  for (const file of [transcript, join(folderOf(transcript), plansNote)]) {
    for (const line of (await readFile(file, "utf8").catch(() => "")).split("\n")) {
      const slug = line.includes('"slug":') ? parseRecord(line)?.slug : undefined;
      if (typeof slug === "string" && /^[\w-]+$/.test(slug)) plans.add(join(configFolder, "plans", `${slug}.md`));
    }
  }
  return [...plans].filter(existsSync);
}

async function remove(paths: string[]): Promise<void> {
  for (const path of paths) await rm(path, { force: true, recursive: true });
}
