import { Terminal } from "lucide-react";
import type { ReactNode } from "react";
import { codexExitOf, commandOf } from "../../src/wording/tool-calls.ts";
import { textField } from "../../src/wording/tool-input.ts";
import { useHighlighted } from "../markdown/highlight.tsx";
import { CopyButton } from "../ui/copy-button.tsx";
import { Lines, TextLines } from "./lines.tsx";
import type { ToolUse, ToolView } from "./view.ts";

/** Claude's runtime starts a failed command's output with this line, and our tool loop ends it with the line. */
const EXIT_LINE = /^Exit code (\d+)(?:\n|$)|\nExit code (\d+)$/;
const BACKGROUND_RECEIPT = /^Command .*\bbackground\b.* ID: /;

export function commandView({ name, input, output, isError, isProposed }: ToolUse): ToolView {
  const command = commandOf({ name, input });
  const codexExit = name === "Bash" ? null : codexExitOf(output ?? "");
  const { outcome, printed } = output === null ? { outcome: null, printed: "" } : readResult(output, isError);
  return {
    icon: Terminal,
    verb: "Shell",
    subject: textField(input, "description") || command,
    outcome: (
      <span className={isError || codexExit ? "text-bad" : undefined}>{codexExit ? `exit ${codexExit}` : outcome}</span>
    ),
    body: (
      <>
        <Command command={command} whole={isProposed} />
        <TextLines text={printed} />
      </>
    ),
    showsErrors: true,
  };
}

function readResult(output: string, isError: boolean): { outcome: string; printed: string } {
  if (!isError)
    return BACKGROUND_RECEIPT.test(output)
      ? { outcome: "in the background", printed: "" }
      : { outcome: "exit 0", printed: output };
  const exit = EXIT_LINE.exec(output);
  return { outcome: exit ? `exit ${exit[1] ?? exit[2]}` : "failed", printed: output.replace(EXIT_LINE, "") };
}

function Command({ command, whole }: { command: string; whole?: boolean }): ReactNode {
  const lines = useHighlighted(command, "sh").map((content, index) => ({ content, gutter: index === 0 ? "$" : "" }));
  return (
    <div className="group grid grid-cols-[minmax(0,1fr)_auto] bg-panel">
      <Lines wrap whole={whole} lines={lines} />
      <div className="on-hover p-1 pointer-coarse:p-0">
        <CopyButton label="Copy command" text={command} />
      </div>
    </div>
  );
}
