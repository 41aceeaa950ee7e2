import type { ReactNode } from "react";
import { CopyButton } from "../ui/copy-button.tsx";

export function Copyable({ name, value }: { name: string; value: string }): ReactNode {
  return (
    <p className="flex items-center gap-2">
      <span className="text-muted">{name}</span>
      <code className="min-w-0 flex-1 font-mono text-xs wrap-anywhere">{value}</code>
      <CopyButton label={`Copy the ${name}`} text={value} />
    </p>
  );
}

export function NewSecret({ secret }: { secret: string }): ReactNode {
  return (
    <div role="status" className="rounded-lg border border-warn/30 bg-warn/5 px-3 py-2">
      <Copyable name="Secret" value={secret} />
      <p className="text-xs text-muted">Requests are signed with it. Copy it now: it is not shown again.</p>
    </div>
  );
}
