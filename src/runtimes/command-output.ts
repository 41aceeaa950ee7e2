import { stripVTControlCharacters } from "node:util";

/** Returns output as a terminal would leave it: without colours, and with only the last state of a progress bar. */
export function plainOutput(raw: string): string {
  const lines = stripVTControlCharacters(raw).split("\n");
  return lines
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n")
    .toWellFormed();
}

/** Keeps the end of a command's output, where it says how it went. Offsets count from the output's start. */
export class OutputTail {
  end = 0;
  private tail = "";

  constructor(private readonly maxChars: number) {}

  get start(): number {
    return Math.max(0, this.end - this.maxChars);
  }

  add(text: string): void {
    this.end += text.length;
    this.tail += text;
    // A cut copies the text, so it is done seldom.
    if (this.tail.length > 2 * this.maxChars) this.tail = this.tail.slice(-this.maxChars);
  }

  /** Returns what is kept from that offset on, as it was written. */
  from(offset: number): string {
    return this.tail.slice(this.tail.length - (this.end - Math.max(offset, this.start)));
  }

  /** Returns the last characters as plain text, and says how many are left out. */
  plain(chars = this.maxChars): string {
    const raw = this.from(this.end - chars);
    return `${noteOmitted(this.end - raw.length)}${plainOutput(raw)}`.trimEnd();
  }
}

export function noteOmitted(chars: number): string {
  return chars > 0 ? `[${chars} characters left out]\n` : "";
}
