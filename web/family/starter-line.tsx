import { Bot } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Starter } from "../../src/chat/starter.ts";
import { describeStarter } from "../../src/wording/starter.ts";
import { ChatLink } from "../chats/chat-link.tsx";

const linkClass = "truncate underline decoration-edge underline-offset-2 hover:text-ink";

export function StarterLine({ starter }: { starter: Starter }): ReactNode {
  return (
    <p className="mt-5 -mb-3 flex items-center justify-end gap-1.5 text-xs text-muted">
      <Bot className="size-3.5" />
      <Sender starter={starter} />
    </p>
  );
}

function Sender({ starter }: { starter: Starter }): ReactNode {
  const { kind, id } = starter;
  const words = describeStarter(starter);
  if (id !== null && (kind === "parent" || kind === "child")) {
    return (
      <ChatLink chatId={id} className={linkClass} ifErased={`${words}, which was erased`}>
        {words}
      </ChatLink>
    );
  }
  const href =
    kind === "token" ? "/tokens" : kind === "trigger" && id && `/automation/triggers/${encodeURIComponent(id)}`;
  if (!href) return words;
  return (
    <Link href={href} className={linkClass}>
      {words}
    </Link>
  );
}
