import type { ReactNode } from "react";
import { Copyable } from "../ui/copyable.tsx";

export function NewSecret({ secret }: { secret: string }): ReactNode {
  return (
    <div role="status" className="space-y-1">
      <p>Requests are signed with this secret. Copy it now: it is not shown again.</p>
      <Copyable name="secret" text={secret} />
    </div>
  );
}
