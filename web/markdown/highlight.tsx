import { type ReactNode, useEffect, useState } from "react";
import { limits } from "../../src/chat/limits.ts";
import type { HighlightJob, Token } from "./highlight-worker.ts";

let worker: Worker | undefined;
let queue: Promise<unknown> = Promise.resolve();

/** Jobs run one at a time, so that one whose code has since grown can be skipped. */
function highlight(job: HighlightJob, signal: AbortSignal): Promise<Token[][] | null> {
  const tokens = queue.then(() => (signal.aborted ? null : askWorker(job)));
  queue = tokens;
  return tokens;
}

function askWorker(job: HighlightJob): Promise<Token[][] | null> {
  const running = worker ?? new Worker(new URL("./highlight-worker.ts", import.meta.url), { type: "module" });
  worker = running;
  return new Promise((resolve) => {
    running.onmessage = ({ data }) => resolve(data);
    running.onerror = () => {
      worker = undefined;
      resolve(null);
    };
    running.postMessage(job);
  });
}

/** The lines are plain at first, so that they need not wait for the highlighter. */
export function useHighlighted(code: string, language: string | undefined): ReactNode[] {
  const [coloured, setColoured] = useState<{ text: string; node: ReactNode }[]>([]);
  useEffect(() => {
    if (!language || !code || code.length > limits.highlightedChars) return;
    const superseded = new AbortController();
    void highlight({ code, language }, superseded.signal).then((lines) => lines && setColoured(lines.map(paint)));
    return () => superseded.abort();
  }, [code, language]);
  return code.split(/\r?\n/).map((line, index) => (coloured[index]?.text === line ? coloured[index].node : line));
}

function paint(tokens: Token[]): { text: string; node: ReactNode } {
  return {
    text: tokens.map(({ content }) => content).join(""),
    node: tokens.map(({ content, color, offset }) => (
      <span key={offset} style={{ color }}>
        {content}
      </span>
    )),
  };
}
