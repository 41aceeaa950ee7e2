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
    private readonly onFault: (error: unknown) => void,
  ) {
    this.descriptor = openSync(path, "r");
  }

  /** Never throws, though the agent's commands can write anything to the file. */
  read(): void {
    try {
      if (this.descriptor !== null) this.readFrom(this.descriptor);
    } catch (error) {
      this.close();
      this.onFault(error);
    }
  }

  private readFrom(descriptor: number): void {
    const size = fstatSync(descriptor).size - this.position;
    if (size <= 0) return;
    const chunk = Buffer.allocUnsafe(size);
    const count = readSync(descriptor, chunk, 0, size, this.position);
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
