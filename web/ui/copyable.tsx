import type { ReactNode } from "react";
import { CopyButton } from "./copy-button.tsx";

export function Copyable({ name, text }: { name: string; text: string }): ReactNode {
  return (
    <div className="card flex items-center gap-2 py-1.5 pr-1.5 pl-3">
      <code className="min-w-0 flex-1 font-mono text-xs wrap-anywhere">{text}</code>
      <CopyButton label={`Copy the ${name}`} text={text} />
    </div>
  );
}
