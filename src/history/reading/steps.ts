import type { SourceBranch, SourceEntry, Transcript } from "./transcript.ts";

/** A prompt, a summary or one reply, with all that hangs on it: tool results, notes and bookkeeping. */
export interface Step {
  entries: SourceEntry[];
  previous: Step | null;
  line: StepChain;
}

interface StepChain {
  after: Step | null;
  steps: Step[];
}

/**
 * A conversation as a tree of steps. Records fork wherever tools run side by side, but steps fork only where the
 * user went back, so this tree has the real branches and each of them has all of its results.
 */
export class Steps {
  private readonly lines: StepChain[] = [];
  /** The step that the conversation has reached. At first it is a step for whatever precedes the first prompt. */
  current: Step = this.fork(null);
  private readonly calls = new Map<string, Step[]>();
  private readonly earlyResults = new Map<string, { step: Step; entry: SourceEntry }>();

  /** Starts a step after another, or with null at the very start. */
  begin(previous: Step | null): Step {
    if (previous && isLast(previous)) {
      this.current = { entries: [], previous, line: previous.line };
      previous.line.steps.push(this.current);
    } else this.current = this.fork(previous);
    return this.current;
  }

  /**
   * Adds an entry to a step, but a result to the step of its call, wherever the two stand. A step that has been left
   * takes only a late part of its own. Gives the step that the entry joined.
   */
  add(entry: SourceEntry, wanted: Step, { isLate = false } = {}): Step {
    const blocks = entry.message?.blocks ?? [];
    const answered = blocks.flatMap((block) => (block.type === "tool_result" ? [block.callId] : []));
    const [caller] = answered.map((callId) => this.takeCall(callId, wanted));
    const step = caller ?? (isLate || isLast(wanted) ? wanted : this.current);
    step.entries.push(entry);
    if (!caller && answered[0] !== undefined) this.earlyResults.set(answered[0], { step, entry });
    for (const block of blocks) if (block.type === "tool_call") this.noteCall(block.id, step);
    return step;
  }

  finish(): Pick<Transcript, "branches" | "live"> {
    const branchOf = ({ after, steps }: StepChain): SourceBranch => ({
      after: lastEntryUpTo(after),
      entries: steps.flatMap(({ entries }) => entries),
    });
    const live = branchOf(this.current.line);
    return { branches: this.lines.map((line) => (line === this.current.line ? live : branchOf(line))), live };
  }

  private fork(after: Step | null): Step {
    const line: StepChain = { after, steps: [] };
    const step = { entries: [], previous: after, line };
    line.steps.push(step);
    this.lines.push(line);
    return step;
  }

  private noteCall(callId: string, step: Step): void {
    const early = this.earlyResults.get(callId);
    this.earlyResults.delete(callId);
    if (early?.step.entries.includes(early.entry)) {
      early.step.entries.splice(early.step.entries.indexOf(early.entry), 1);
      step.entries.push(early.entry);
    } else this.calls.set(callId, [...(this.calls.get(callId) ?? []).slice(-1), step]);
  }

  /** An id may be used again. The result is then for the step that it stands in, or else for the newest call. */
  private takeCall(callId: string, near: Step): Step | undefined {
    const open = this.calls.get(callId) ?? [];
    return open.splice(open.lastIndexOf(near), 1)[0];
  }
}

function isLast(step: Step): boolean {
  return step.line.steps.at(-1) === step;
}

function lastEntryUpTo(step: Step | null): SourceEntry | null {
  let holder = step;
  while (holder && holder.entries.length === 0) holder = holder.previous;
  return holder?.entries.at(-1) ?? null;
}
