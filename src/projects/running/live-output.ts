import type { Readable } from "node:stream";
import { limits } from "../../chat/limits.ts";
import { OutputTail } from "../../runtimes/command-output.ts";
import { type Keys, StreamRedactor } from "../../text/keys.ts";

/** The scrollback of a running program, without our keys. It slows down a program that floods it. */
export class LiveOutput {
  readonly tail = new OutputTail(limits.scrollbackChars);
  private readonly redactor: StreamRedactor;
  private burstChars = 0;
  private readonly paused = new Set<Readable>();
  private interval: NodeJS.Timeout | undefined;

  constructor(
    keys: Keys,
    private readonly onChange: () => void = () => {},
  ) {
    this.redactor = new StreamRedactor(keys);
  }

  /** Once `source` is paused its pipe fills, and the program waits. */
  add(text: string, source: Readable): void {
    this.append(this.redactor.add(text));
    this.burstChars += text.length;
    if (this.burstChars >= limits.outputBurstChars) this.paused.add(source.pause());
    this.interval ??= setTimeout(() => this.endInterval(), limits.outputIntervalMs);
  }

  /** Shows what was held back as the possible start of a key, such as the echo of a typed letter. */
  flush(): void {
    if (this.redactor.held) this.append(this.redactor.flush());
  }

  private endInterval(): void {
    this.interval = undefined;
    this.burstChars = 0;
    if (this.paused.size === 0) this.flush();
    else this.interval = setTimeout(() => this.endInterval(), limits.outputIntervalMs);
    for (const source of this.paused) source.resume();
    this.paused.clear();
  }

  private append(text: string): void {
    this.tail.add(text);
    this.onChange();
  }
}
