import { Bot, Globe, ListTodo, MessageCircleQuestion, Plug, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import stripAnsi from "strip-ansi";
import { firstTextOf } from "../../src/base/text.ts";
import type { ToolResultBlock } from "../../src/chat/message.ts";
import { asOurCall, asOurOutput } from "../../src/wording/other-tools.ts";
import { commandOf, kindOfCall, patchOf, withoutMarkup } from "../../src/wording/tool-calls.ts";
import { listField, textField } from "../../src/wording/tool-input.ts";
import { textIn } from "../conversation/transcript.ts";
import { useHighlighted } from "../markdown/highlight.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { commandView } from "./command.tsx";
import { editView, patchView, readView, writeView } from "./files.tsx";
import { Lines, TextLines } from "./lines.tsx";
import { searchView } from "./search.tsx";
import type { ToolUse, ToolView } from "./view.ts";

const views = new Map<string, (use: ToolUse) => ToolView>([
  ["Bash", commandView],
  ["Read", readView],
  ["Write", writeView],
  ["Edit", editView],
  ["Grep", searchView],
  ["Glob", searchView],
  ["Agent", agentView],
  ["Task", agentView],
  ["WebFetch", webView],
  ["WebSearch", webView],
  ["AskUserQuestion", questionView],
  ["ExitPlanMode", planView],
]);

export function viewOf(given: ToolUse): ToolView {
  const use = { ...given, ...asOurCall(given), output: given.output && asOurOutput(given.name, given.output) };
  if (patchOf(use)) return patchView(use);
  if (kindOfCall(use) === "command" && commandOf(use)) return commandView(use);
  return views.get(use.name)?.(use) ?? generalView(given);
}

/** Text that is meant only for the model or a terminal is removed. */
export function outputOf(result: ToolResultBlock): string {
  return withoutMarkup(stripAnsi(textIn(result.content)));
}

function agentView({ input, output }: ToolUse): ToolView {
  const body = <TextLines text={output ?? textField(input, "prompt")} />;
  return { icon: Bot, verb: "Agent", subject: textField(input, "description"), body };
}

function webView(use: ToolUse): ToolView {
  const url = textField(use.input, "url");
  return {
    ...generalView(use),
    icon: Globe,
    verb: url ? "Fetch" : "Search the web",
    subject: url || textField(use.input, "query"),
  };
}

function questionView({ input, output }: ToolUse): ToolView {
  const questions = listField(input, "questions").map((each) => textField(each, "question"));
  const answers = questions.flatMap((question) => output?.split(`"${question}"="`)[1]?.split(/"[,.]? /)[0] ?? []);
  return {
    icon: MessageCircleQuestion,
    verb: "Ask",
    subject: questions.join(" "),
    outcome: <span className="text-ink">{answers.join("; ")}</span>,
    body: <TextLines text={output ?? questions.join("\n")} />,
  };
}

function planView({ input, output, isError }: ToolUse): ToolView {
  const plan = textField(input, "plan") || (isError ? "" : output?.split(/^## Approved Plan.*$/m)[1]);
  return {
    icon: ListTodo,
    verb: "Plan",
    subject: /\w.*/.exec(plan ?? "")?.[0] ?? "",
    outcome: output !== null && "approved",
    body: plan && (
      <div className="px-3 py-2">
        <Markdown text={plan} />
      </div>
    ),
  };
}

function generalView({ name, input, output, isProposed }: ToolUse): ToolView {
  const [, server, tool] = /^mcp__(.+?)__(.+)$/.exec(name) ?? [];
  return {
    icon: server ? Plug : Wrench,
    verb: server ? `${server} · ${tool}` : name,
    subject: firstTextOf(input),
    body: (
      <>
        <Json value={input} whole={isProposed} />
        <TextLines text={output ?? ""} />
      </>
    ),
  };
}

function Json({ value, whole }: { value: unknown; whole?: boolean }): ReactNode {
  const lines = useHighlighted(JSON.stringify(value ?? {}, null, 2), "json");
  return (
    <div className="bg-panel">
      <Lines wrap whole={whole} lines={lines.map((content) => ({ content }))} />
    </div>
  );
}
