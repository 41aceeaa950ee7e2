import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { limits } from "../../chat/limits.ts";
import { LineSplitter } from "./line-splitter.ts";

/** Follows what Codex appends to its thread. Reads are synchronous, which keeps them in order with its messages. */
export class ThreadReader {
  private descriptor: number | null;
  private readonly lines = new LineSplitter();

  constructor(
    path: string,
    private position: number,
    private readonly onLines: (lines: string[]) => void,
  ) {
    this.descriptor = openSync(path, "r");
  }

  read(): void {
    if (this.descriptor === null) return;
    const size = fstatSync(this.descriptor).size - this.position;
    if (size <= 0) return;
    const chunk = Buffer.allocUnsafe(size);
    const count = readSync(this.descriptor, chunk, 0, size, this.position);
    this.position += count;
    this.onLines(this.lines.add(chunk.subarray(0, count)));
  }

  /** The file lags a little behind what Codex says. False if it does not catch up. */
  async readUntil(isThere: () => boolean, longestMs: number = limits.threadLagMs): Promise<boolean> {
    for (let waited = 0; waited < longestMs && this.descriptor !== null; waited += limits.threadRetryMs) {
      this.read();
      if (isThere()) return true;
      await delay(limits.threadRetryMs);
    }
    return false;
  }

  close(): void {
    if (this.descriptor !== null) closeSync(this.descriptor);
    this.descriptor = null;
  }
}
