import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { crc32 } from "node:zlib";
import { limits } from "../../chat/limits.ts";
import { type Block, filesOf } from "../../chat/message.ts";
import type { SourceEntry } from "./transcript.ts";

/**
 * Keeps the bulk of a large chat on disk between reading and storing it, since no record's place is sure before the
 * last has been read. Its file has no name, so not even a crash leaves it behind.
 */
export class Spool {
  private file: number | undefined;
  private bytes = 0;
  private heldChars = 0;

  constructor(private readonly folder: string) {}

  /** Once enough is in memory, this leaves only an outline in the entry. `wholeEntry` gives the rest back. */
  hold(entry: SourceEntry): void {
    this.heldChars += entry.json.length;
    if (this.heldChars <= limits.heldChars) return;
    const { json, message, files } = wholeEntry(entry);
    const content = serialize({ json, blocks: message?.blocks, files });
    const [start, { length }] = [this.bytes, content];
    this.file ??= this.create();
    writeFileSync(this.file, content);
    this.bytes += length;
    if (entry.message) entry.message.blocks = entry.message.blocks.map(outlineOf);
    Object.assign(entry, { json: "", files: undefined, spooled: this.loader(start, length, entry.message?.blocks) });
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
  }

  private create(): number {
    const path = join(this.folder, `import-${randomUUID()}`);
    const file = openSync(path, "wx+", 0o600);
    rmSync(path);
    return file;
  }

  /** This is a method of its own so that the closure holds on to none of the content. */
  private loader(start: number, length: number, outline: Block[] | undefined): SourceEntry["spooled"] {
    return (entry) => {
      if (this.file === undefined) throw new Error("The spool is closed.");
      const content = Buffer.allocUnsafe(length);
      readSync(this.file, content, 0, length, start);
      const { json, blocks, files } = deserialize(content) as { json: string; blocks?: Block[]; files?: Uint8Array[] };
      const whole = { ...entry, json: entry.json || json, files: entry.files ?? files, spooled: undefined };
      if (!blocks || !outline || entry.message?.blocks !== outline) return whole;
      const marked = filesOf(outline);
      for (const [index, file] of filesOf(blocks).entries()) Object.assign(file, marked[index]);
      return { ...whole, message: { ...entry.message, blocks } };
    };
  }
}

/** Gives an entry with all of its content. What was set on it since it was spooled stays. */
export function wholeEntry(entry: SourceEntry): SourceEntry {
  return entry.spooled?.(entry) ?? entry;
}

/** Shortens a block. Two blocks are the same if their outlines are, and an outline is its own outline. */
export function outlineOf<Kind extends Block>(block: Kind): Kind {
  if (block.type === "file") return block;
  if (block.type === "tool_result") return { ...block, content: block.content.map(outlineOf) };
  if (block.type !== "tool_call") return { ...block, text: startOf(block.text) };
  return { ...block, input: startOf(typeof block.input === "string" ? block.input : JSON.stringify(block.input)) };
}

function startOf(text: string): string {
  if (text.length <= 2 * limits.outlineChars) return text;
  // A slice alone would keep the whole text alive.
  return Buffer.from(`${text.slice(0, limits.outlineChars)} ${crc32(text)}`).toString();
}
