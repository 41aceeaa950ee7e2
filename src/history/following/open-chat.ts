import { open } from "node:fs/promises";
import { digest } from "../../base/digest.ts";
import { limits } from "../../chat/limits.ts";
import type { Job } from "../importing/job.ts";
import type { TranscriptFile } from "../importing/scan.ts";
import type { Position, ReadContext, SessionReader } from "../reading/format.ts";
import { Spool } from "../reading/spool.ts";

/** Where a read ended, with a digest of the bytes before that place. */
export interface ReadEnd extends Position {
  tail: string;
}

export interface OpenFile {
  found: TranscriptFile;
  reader: SessionReader;
  context: ReadContext;
  end: ReadEnd | null;
}

/** Holds the readers of a running chat and its subagents, so that each file is read on from where it was left. */
export class OpenChat {
  readonly files = new Map<string, OpenFile>();
  private readonly spool: Spool;

  constructor(private readonly job: Job) {
    this.spool = new Spool(job.dataFolder);
  }

  /** `resume` is asked only for a file that has no reader yet. */
  async read(found: TranscriptFile, resume?: () => Promise<ReadContext["resume"]>): Promise<OpenFile> {
    const before = this.files.get(found.file);
    if (before?.found.stamp === found.stamp) return before;
    const { reader, context } =
      before && (await hasOnlyGrown(found.path, before.end)) ? before : this.open(found, await resume?.());
    await reader.read({ isGrowing: true });
    const { position } = reader;
    const end = position && { ...position, tail: await tailOf(found.path, position.bytes) };
    const file = { found, reader, context, end };
    this.files.set(found.file, file);
    return file;
  }

  close(): void {
    this.spool.close();
  }

  private open(found: TranscriptFile, resume: ReadContext["resume"]): Pick<OpenFile, "reader" | "context"> {
    const context = { throttle: this.job.throttle, damage: [], spool: this.spool, resume };
    return { reader: found.format.open(found, context), context };
  }
}

/** Returns false for a file that was cut short or written anew. */
export async function hasOnlyGrown(path: string, end: ReadEnd | null): Promise<boolean> {
  return end !== null && (await tailOf(path, end.bytes)) === end.tail;
}

async function tailOf(path: string, end: number): Promise<string> {
  const length = Math.min(end, limits.followedTailBytes);
  const file = await open(path);
  const { buffer, bytesRead } = await file
    .read(Buffer.alloc(length), 0, length, end - length)
    .finally(() => file.close());
  return digest(buffer.toString("latin1", 0, bytesRead));
}
