import { Bell, Brain, Info, Shrink, SquareTerminal } from "lucide-react";
import { type ReactNode, use } from "react";
import stripAnsi from "strip-ansi";
import { Markdown } from "../markdown/markdown.tsx";
import { IsSought } from "../search/sought-words.ts";
import { Disclosure } from "../ui/disclosure.tsx";
import { CommandOutput } from "../worktree/command-output.tsx";
import type { Item } from "./transcript.ts";

export function Thinking({ text, isStreaming }: { text: string; isStreaming?: boolean }): ReactNode {
  const lines = text.trim().split("\n");
  const summary = (
    <>
      <span className="font-medium">Thinking</span>{" "}
      <span className="truncate">{(isStreaming ? lines.at(-1) : lines[0])?.replaceAll("**", "")}</span>
    </>
  );
  return (
    <Disclosure icon={Brain} summary={summary} suggestOpen={use(IsSought)}>
      <Aside>
        <Markdown text={text} />
      </Aside>
    </Disclosure>
  );
}

/** This matches a sentence and then the output of a command, which may be long and so gets a box that scrolls. */
const withOutput = /^([^\n]+)\n\n(`{3,})console\n(.*)\n\2$/s;

/** A note is text that neither the user nor the model wrote. */
export function Note({ about, text }: { about: Extract<Item, { kind: "note" }>["role"]; text: string }): ReactNode {
  const isSought = use(IsSought);
  switch (about) {
    case "clear":
      return (
        <p className="my-3 flex items-center gap-3 text-xs text-muted before:flex-1 before:border-t after:flex-1 after:border-t">
          Cleared. The model no longer sees what is above.
        </p>
      );
    case "summary":
      return (
        <Disclosure icon={Shrink} summary="The earlier history was summarised for the model" suggestOpen={isSought}>
          <Aside>
            <Markdown text={text} />
          </Aside>
        </Disclosure>
      );
    case "notice": {
      const [, summary, , output = ""] = withOutput.exec(text) ?? [];
      if (summary) {
        return (
          <Disclosure suggestOpen icon={SquareTerminal} summary={summary}>
            <Aside>
              <CommandOutput text={output} />
            </Aside>
          </Disclosure>
        );
      }
      return (
        <div className="my-2">
          <Aside>
            <Markdown text={stripAnsi(text)} />
          </Aside>
        </div>
      );
    }
    case "context": {
      const taskSummary = /<task-notification>.*?<summary>(.*?)<\/summary>/s.exec(text)?.[1];
      const summary = <span className="truncate">{taskSummary ?? text.trimStart().split("\n", 1)[0]}</span>;
      return (
        <Disclosure icon={taskSummary ? Bell : Info} summary={summary} suggestOpen={isSought}>
          <Aside>
            <p className="whitespace-pre-wrap wrap-anywhere">{text}</p>
          </Aside>
        </Disclosure>
      );
    }
  }
}

function Aside({ children }: { children: ReactNode }): ReactNode {
  return <div className="border-l-2 pl-3 text-muted [&_.prose]:text-sm">{children}</div>;
}
