import { Columns2 } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Chat } from "../../src/chat/chat.ts";
import { formatModel } from "../ui/format.ts";
import { useComparison } from "./use-comparison.ts";

/** This leads from any chat of a comparison to the others. */
export default function CompareBar({ chat }: { chat: Chat }): ReactNode {
  const comparison = useComparison(chat.id).data;
  if (!comparison?.items.length) return null;
  const kept = comparison.items.find(({ chatId }) => chatId === comparison.keptId);
  return (
    <p className="flex items-center gap-2 text-xs text-muted">
      <Columns2 className="size-3.5" />
      {kept ? `Kept ${formatModel(kept.model)}.` : `${comparison.items.length} models are being compared.`}
      <Link href={`/chats/${chat.id}/compare`} className="link inline-flex items-center">
        See the comparison
      </Link>
    </p>
  );
}
