import { Terminal } from "lucide-react";
import type { ReactNode } from "react";
import { useHighlighted } from "../markdown/highlight.tsx";
import { CopyButton } from "../ui/copy-button.tsx";
import { textField } from "./input.ts";
import { Lines, TextLines } from "./lines.tsx";
import type { ToolUse, ToolView } from "./view.ts";

/** Claude's runtime starts a failed command's output with this line, and ours ends it so. */
const EXIT_LINE = /^Exit code (\d+)(?:\n|$)|\nExit code (\d+)$/;

export function commandView({ input, output, isError, isProposed }: ToolUse): ToolView {
  const command = textField(input, "command");
  const exit = isError ? EXIT_LINE.exec(output ?? "") : null;
  return {
    icon: Terminal,
    verb: "Shell",
    subject: textField(input, "description") || command,
    outcome: output !== null && <Ending output={output} isError={isError} exitCode={exit?.[1] ?? exit?.[2]} />,
    body: (
      <>
        <Command command={command} whole={isProposed} />
        <TextLines text={(exit ? output?.replace(EXIT_LINE, "") : output) ?? ""} />
      </>
    ),
    startsOpen: true,
    showsErrors: true,
  };
}

function Ending({ output, isError, exitCode }: { output: string; isError: boolean; exitCode?: string }): ReactNode {
  if (isError) return <span className="text-bad">{exitCode ? `exit ${exitCode}` : "failed"}</span>;
  return /^Command .*\bbackground\b.* ID: /.test(output) ? "in the background" : "exit 0";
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
