import { TextSearch } from "lucide-react";
import { lazy, type ReactNode, Suspense, useEffect, useState } from "react";
import { useSearchParams } from "wouter";
import { limits } from "../../src/chat/limits.ts";
import type { SearchQuery } from "../../src/chat/search.ts";
import { Empty } from "../ui/notice.tsx";
import { Page } from "../ui/page.tsx";

// The box is part of the first load, so that it is there for the keys that follow its shortcut.
const Filters = lazy(() => import("./filters.tsx"));
const Results = lazy(() => import("./results.tsx"));

/** The search is in the address, so the way back from a match finds it as it was. */
export function SearchPage(): ReactNode {
  const [params, setParams] = useSearchParams();
  const [typed, setTyped] = useState(params.get("q") ?? "");
  const query: SearchQuery & { q: string } = { q: "", ...Object.fromEntries(params) };
  const change = (changes: Partial<SearchQuery>): void => {
    const given = Object.entries({ ...Object.fromEntries(new URLSearchParams(location.search)), ...changes });
    setParams(new URLSearchParams(given.filter(([, value]) => value)), { replace: true });
  };
  // biome-ignore lint/correctness/useExhaustiveDependencies: only typing starts the wait.
  useEffect(() => {
    const timer = setTimeout(() => change({ q: typed }), limits.typingPauseMs);
    return () => clearTimeout(timer);
  }, [typed]);
  useEffect(() => setTyped(query.q), [query.q]);

  return (
    <Page title="Search">
      <div className="space-y-4">
        <search className="block space-y-3">
          <input
            // biome-ignore lint/a11y/noAutofocus: whoever opens this page means to type.
            autoFocus
            type="search"
            aria-label="Search all chats"
            placeholder="Words, a path, an identifier, or “a phrase”"
            maxLength={limits.queryChars}
            className="field block"
            value={typed}
            onChange={({ target }) => setTyped(target.value)}
          />
          <Suspense>
            <Filters query={query} onChange={change} />
          </Suspense>
        </search>
        {query.q.trim() || query.file?.trim() ? (
          <Suspense>
            <Results query={query} />
          </Suspense>
        ) : (
          <Empty icon={TextSearch} title="Search every chat">
            Prompts, replies, tool calls, their output and titles, archived chats included. Name a file to see which
            chats changed it.
          </Empty>
        )}
      </div>
    </Page>
  );
}
