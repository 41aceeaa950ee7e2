import { clsx } from "clsx";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { SearchHit } from "../../src/chat/search.ts";
import { useProject } from "../api/queries.ts";
import { formatMoment } from "../ui/format.ts";
import { usePrograms } from "./programs.ts";

const kinds: Record<SearchHit["kind"], string> = {
  title: "Title",
  prompt: "Prompt",
  reply: "Reply",
  tool_call: "Tool call",
  tool_result: "Tool output",
  file_change: "Changed this file",
};

export function Hit({ hit }: { hit: SearchHit }): ReactNode {
  const { kind, chatTitle, createdAt } = hit;
  const project = useProject(hit.projectId);
  const program = usePrograms().find(({ id }) => id === hit.program);
  return (
    <li>
      <Link href={addressOf(hit)} className="block space-y-0.5 px-3 py-2 -outline-offset-2 hover:bg-panel">
        <span className="block truncate font-medium">{kind === "title" ? <Snippet hit={hit} /> : chatTitle}</span>
        {kind !== "title" && (
          <span className={clsx("block wrap-anywhere", !["prompt", "reply"].includes(kind) && "font-mono text-xs")}>
            <Snippet hit={hit} />
          </span>
        )}
        <span className="block text-xs text-muted wrap-anywhere">
          {hit.uncertain ? "May have changed this file" : kinds[kind]} · {project?.name} ·{" "}
          {hit.program !== "throughline" && program && `${program.name} · `}
          {formatMoment(createdAt)}
        </span>
      </Link>
    </li>
  );
}

function addressOf({ chatId, entryId, snippet, highlights }: SearchHit): string {
  if (!entryId) return `/chats/${chatId}`;
  const query = new URLSearchParams({ message: entryId });
  for (const word of new Set(highlights.map(({ start, end }) => snippet.slice(start, end)))) query.append("word", word);
  return `/chats/${chatId}?${query}`;
}

function Snippet({ hit: { snippet, highlights } }: { hit: SearchHit }): ReactNode {
  const parts = highlights.flatMap(({ start, end }, index) => [
    snippet.slice(highlights[index - 1]?.end ?? 0, start),
    <mark key={start} className="rounded-xs bg-accent/20 font-semibold text-ink">
      {snippet.slice(start, end)}
    </mark>,
  ]);
  return [...parts, snippet.slice(highlights.at(-1)?.end ?? 0)];
}
