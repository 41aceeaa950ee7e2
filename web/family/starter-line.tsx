import { Bot } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Starter } from "../../src/chat/starter.ts";
import { describeStarter } from "../../src/chat/starter-wording.ts";

function pageOf({ kind, id }: Starter): string | null {
  if (kind === "token") return "/tokens";
  if (id === null) return null;
  if (kind === "trigger") return `/automation/triggers/${encodeURIComponent(id)}`;
  return kind === "parent" || kind === "child" ? `/chats/${encodeURIComponent(id)}` : null;
}

/** Says who sent a prompt that the user did not. */
export function StarterLine({ starter }: { starter: Starter }): ReactNode {
  const href = pageOf(starter);
  const words = describeStarter(starter);
  return (
    <p className="mt-5 -mb-3 flex items-center justify-end gap-1.5 text-xs text-muted">
      <Bot className="size-3.5" />
      {href ? (
        <Link href={href} className="truncate underline decoration-edge underline-offset-2 hover:text-ink">
          {words}
        </Link>
      ) : (
        words
      )}
    </p>
  );
}
