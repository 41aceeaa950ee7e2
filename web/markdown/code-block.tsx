import type { ReactNode } from "react";
import { CopyButton } from "../ui/copy-button.tsx";
import { ScrollBox } from "../ui/scroll-box.tsx";
import { useHighlighted } from "./highlight.tsx";

export function CodeBlock({ code, language }: { code: string; language?: string }): ReactNode {
  const lines = useHighlighted(code, language);
  return (
    <div className="card overflow-hidden bg-panel">
      <div className="flex items-center justify-between pt-1 pr-1 pl-3 text-xs text-muted">
        {language ?? "text"}
        <CopyButton label="Copy code" text={code} />
      </div>
      <ScrollBox>
        <pre className="w-fit px-3 pb-2.5 font-mono text-xs leading-5">
          <code>{lines.flatMap((line, index) => (index === 0 ? [line] : ["\n", line]))}</code>
        </pre>
      </ScrollBox>
    </div>
  );
}
