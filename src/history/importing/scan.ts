import { existsSync } from "node:fs";
import { basename } from "node:path";
import { digest } from "../../base/digest.ts";
import { codeOf } from "../../base/errors.ts";
import { Problem } from "../../chat/problem.ts";
import type { FileOutcome } from "../../store/history/imports.ts";
import { BrokenCompression } from "../reading/file-bytes.ts";
import type { Format, Session } from "../reading/format.ts";
import { readerVersion } from "../reading/formats.ts";
import { identify } from "../reading/read-file.ts";
import { type FoundFile, findFiles } from "./find-files.ts";

/** One session. Where a file holds many, `file` is its `path`, then `#` and the session's id. */
export interface TranscriptFile extends FoundFile, Session {
  format: Format;
}

/** What there is to import, from the start of each file. */
export class ImportScan {
  /** The largest comes first, so that of two copies of a chat the fuller one makes it. */
  readonly transcripts: TranscriptFile[] = [];
  readonly archives: FoundFile[] = [];
  readonly subagents: TranscriptFile[] = [];
  /** The working folder of each transcript that holds a conversation. */
  readonly folders: string[] = [];
  readonly unusable: FileOutcome[] = [];
  /** Claude Code often writes a chat's title into the file of another. */
  readonly titles = new Map<string, string>();
  /** The file of each session, by its id. */
  readonly paths = new Map<string, string>();
  private readonly byParent = new Map<string | undefined, TranscriptFile[]>();

  static async of(paths: readonly string[], ownFolder: string, throttle: () => Promise<void>): Promise<ImportScan> {
    const scanOf = async (under: readonly string[]): Promise<ImportScan> => {
      const scan = new ImportScan();
      for (const found of (await findFiles(under, ownFolder, throttle)).sort((a, b) => b.bytes - a.bytes)) {
        await scan.add(found);
        await throttle();
      }
      return scan;
    };
    const scan = await scanOf(paths);
    const [first] = scan.transcripts;
    // A chat that is asked for by its own file still brings its subagents.
    if (first && first.file === paths[0]) {
      const near = (await first.format.pathsBeside?.(first.path)) ?? [];
      const beside = await scanOf(near.filter((path) => path !== first.path && existsSync(path)));
      for (const subagent of beside.subagentsOf([first.opening.sessionId, basename(first.file, ".jsonl")]))
        scan.addSubagent(subagent);
    }
    return scan;
  }

  get size(): number {
    return this.transcripts.length + this.archives.length + this.subagents.length + this.unusable.length;
  }

  /** Returns the subagents of these sessions, and theirs in turn. */
  subagentsOf(sessionIds: readonly (string | undefined)[]): TranscriptFile[] {
    const parents = new Set(sessionIds.filter(Boolean));
    const found: TranscriptFile[] = [];
    for (const parent of parents) {
      for (const subagent of this.byParent.get(parent) ?? []) {
        found.push(subagent);
        parents.add(subagent.opening.subagent?.id);
      }
    }
    return found;
  }

  private async add(found: FoundFile): Promise<void> {
    const { file, stamp, fault } = found;
    const skip = (outcome: FileOutcome["outcome"], reason: string): void =>
      void this.unusable.push({ file, stamp, outcome, reason });
    if (fault) return skip("failed", fault);
    try {
      const identity = await identify(file);
      if (identity.kind === "empty") return skip("empty", "The file is empty.");
      if (identity.kind === "other")
        return skip("other", "It is neither a transcript of a known program nor a JSON export.");
      if (identity.kind === "archive") return void this.archives.push(found);
      if (identity.sessions.length === 0) return skip("empty", "It holds no conversation.");
      for (const session of identity.sessions) this.addSession(found, identity.format, session);
    } catch (error) {
      if (error instanceof BrokenCompression || error instanceof Problem) return skip("failed", error.message);
      if (!codeOf(error)) throw error;
      skip("failed", `It cannot be read (${codeOf(error)}).`);
    }
  }

  private addSession(found: FoundFile, format: Format, session: Session): void {
    const { opening, hasMessages, path } = session;
    for (const [key, title] of opening.titles) this.titles.set(key, title);
    if (opening.sessionId && !this.paths.has(opening.sessionId)) this.paths.set(opening.sessionId, path);
    const transcript = transcriptOf(found, format, session);
    if (opening.subagent) this.addSubagent(transcript);
    else this.transcripts.push(transcript);
    if (hasMessages && !opening.subagent && opening.folder) this.folders.push(opening.folder);
  }

  private addSubagent(subagent: TranscriptFile): void {
    const parentId = subagent.opening.subagent?.parentId;
    const siblings = this.byParent.get(parentId) ?? [];
    siblings.push(subagent);
    this.byParent.set(parentId, siblings);
    this.subagents.push(subagent);
  }
}

export function transcriptOf(found: FoundFile, format: Format, session: Session): TranscriptFile {
  const { opening, row, path } = session;
  const own = row ? { file: `${path}#${row.id}`, stamp: row.stamp, bytes: row.bytes } : found;
  const stamp = `${own.stamp}:${readerVersion}${opening.title ? `:${digest(opening.title)}` : ""}`;
  return { ...own, ...session, stamp, format };
}
