/** Cuts bytes into lines, at line feeds only: `readline` also cuts at characters that JSON need not escape. */
export class LineSplitter {
  private unfinished: Buffer[] = [];

  /** Gives the lines that this chunk completes, without blank ones, a BOM or a carriage return. */
  add(chunk: Buffer): string[] {
    const lines: string[] = [];
    let start = 0;
    for (let end = chunk.indexOf("\n"); end !== -1; end = chunk.indexOf("\n", start)) {
      lines.push(Buffer.concat([...this.unfinished.splice(0), chunk.subarray(start, end)]).toString());
      start = end + 1;
    }
    this.unfinished.push(chunk.subarray(start));
    return lines.map((line) => line.trim()).filter(Boolean);
  }
}
