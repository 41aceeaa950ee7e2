export type TagPair = [opening: string, closing: string];

const usualPair: TagPair = ["<think>", "</think>"];
const pairs: TagPair[] = [
  usualPair,
  ["<thinking>", "</thinking>"],
  ["<thought>", "</thought>"],
  ["<|channel>thought", "<channel|>"],
];

/** After `was_thinking`, the text that was given so far has turned out to be thinking. */
export type Piece = { kind: "text" | "thinking"; text: string } | { kind: "was_thinking" };

/**
 * Parts the thinking that a reply's content starts with from its text, wherever the chunks are cut. Some chat templates
 * put the opening tag in the prompt, so a reply with none is text until a closing tag shows otherwise.
 */
export class ThinkTags {
  /** The reply's thinking came between these. */
  pair = usualPair;
  private state: "start" | "thinking" | "untagged" | "text" = "start";
  private held = "";
  private untagged = "";
  private hasThought = false;

  /** A server that sends thinking in a field of its own leaves none untagged in the content. */
  noteThinking(): void {
    this.hasThought = true;
    if (this.state === "untagged") this.state = "text";
  }

  add(chunk: string): Piece[] {
    this.held += chunk;
    if (this.state === "start") return this.readStart();
    if (this.state === "text") return this.flush();

    const [, closingTag] = this.pair;
    const at = this.held.indexOf(closingTag);
    const before = this.take(at === -1 ? this.held.length - partialTagLength(this.held, closingTag) : at);
    if (this.state === "thinking") return at === -1 ? before : [...before, ...this.close()];
    if (at === -1) return before;
    if (endsThinking(this.untagged)) return [...before, { kind: "was_thinking" }, ...this.close()];
    this.state = "text";
    return [...before, ...this.flush()];
  }

  /** Gives what was held back because it might have become a tag. */
  flush(): Piece[] {
    return this.state === "start" && !this.held.trim() ? [] : this.take(this.held.length);
  }

  private readStart(): Piece[] {
    const start = this.held.trimStart();
    const [, closingTag] = this.pair;
    const tags = [...pairs.map(([opening]) => opening), closingTag];
    const tag = tags.find((each) => start.startsWith(each) || each.startsWith(start));
    if (tag && start.length < tag.length) return [];
    if (tag) {
      this.held = start.slice(tag.length);
      this.state = tag === closingTag ? "start" : "thinking";
      this.pair = pairs.find(([opening]) => opening === tag) ?? this.pair;
      this.hasThought = true;
    } else {
      if (this.hasThought) this.held = this.held.replace(/^\s*\n|^ (?! )/, "");
      this.state = this.hasThought ? "text" : "untagged";
    }
    return this.add("");
  }

  private close(): Piece[] {
    this.state = "start";
    return this.add("");
  }

  private take(length: number): Piece[] {
    const text = this.held.slice(0, length);
    this.held = this.held.slice(length);
    if (this.state === "untagged") this.untagged += text;
    return text ? [{ kind: this.state === "thinking" ? "thinking" : "text", text }] : [];
  }
}

function partialTagLength(text: string, closingTag: string): number {
  const at = text.lastIndexOf("<");
  return at !== -1 && closingTag.startsWith(text.slice(at)) ? text.length - at : 0;
}

/** A reply that speaks of the tag has it in code, in quotes, in mid-sentence or after an opening one. */
function endsThinking(before: string): boolean {
  const line = before.slice(before.lastIndexOf("\n") + 1);
  const isOdd = (marks: unknown[] | null): boolean => (marks?.length ?? 0) % 2 === 1;
  const isInCode = isOdd(before.match(/^[ \t]*(```|~~~)/gm)) || isOdd(line.match(/`+/g));
  const isQuoted = isOdd(line.match(/"/g)) || /(^|\s)['*_]+$|[([“‘:>]$/.test(line);
  const isInSentence = /(^|[^.!?]) $/.test(line) || line.endsWith("\t");
  return !isInCode && !isQuoted && !isInSentence && !before.includes(usualPair[0]);
}
