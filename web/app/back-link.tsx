import { ArrowLeft } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";

/** An app that is installed on a phone has no browser around it, and so no other back button. */
export function BackLink(): ReactNode {
  const [path] = useLocation();
  if (path === "/") return null;
  const { href, label } = pageAbove(path);
  return (
    <Link
      href={href}
      aria-label={label}
      className="grid size-8 shrink-0 place-items-center rounded-md text-muted hover:bg-fill hover:text-ink md:hidden"
    >
      <ArrowLeft />
    </Link>
  );
}

function pageAbove(path: string): { href: string; label: string } {
  const [, chat] = /^(\/chats\/[^/]+)\/./.exec(path) ?? [];
  if (chat) return { href: chat, label: "Back to the chat" };
  if (path.startsWith("/automation/triggers/")) return { href: "/automation", label: "Back" };
  return { href: path === "/tokens" ? "/settings" : "/", label: "Back" };
}
