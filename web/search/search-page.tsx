import { SearchX, TextSearch } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { useSearchParams } from "wouter";
import { limits } from "../../src/chat/limits.ts";
import type { SearchQuery } from "../../src/chat/search.ts";
import { api, unwrap } from "../api/client.ts";
import { usePages } from "../api/pages.ts";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { Page } from "../ui/page.tsx";
import { ShowMore } from "../ui/show-more.tsx";
import { Filters } from "./filters.tsx";
import { Hit } from "./hit.tsx";

/** The search is in the address, so the way back from a match finds it as it was. */
export default function SearchPage(): ReactNode {
  const [params, setParams] = useSearchParams();
  const [typed, setTyped] = useState(params.get("q") ?? "");
  const query: SearchQuery = { q: "", ...Object.fromEntries(params) };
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
          <Filters query={query} onChange={change} />
        </search>
        {query.q.trim() ? (
          <Results query={query} />
        ) : (
          <Empty icon={TextSearch} title="Search every chat">
            Prompts, replies, tool calls and titles, archived chats included.
          </Empty>
        )}
      </div>
    </Page>
  );
}

function Results({ query }: { query: SearchQuery }): ReactNode {
  // A day is the user's own, not UTC's.
  const moment = (day: string | undefined, time: string): string | undefined =>
    day && (new Date(`${day}T${time}`).toJSON() ?? day);
  const asked = { ...query, since: moment(query.since, "00:00"), until: moment(query.until, "23:59:59.999") };
  const list = usePages({
    queryKey: ["search", asked],
    fetchPage: (cursor, signal) => unwrap(api.search.$get({ query: { ...asked, cursor } }, { init: { signal } })),
    keepsPrevious: true,
  });
  const { data: hits, error, refetch } = list;
  if (error) return <ErrorNotice error={error} retry={refetch} />;
  if (!hits) return null;
  if (hits.length === 0) {
    return (
      <Empty icon={SearchX} title="Nothing matches">
        All the words must be in one message. Try fewer, or clear a filter.
      </Empty>
    );
  }
  return (
    <div className="space-y-2">
      <ul aria-label="Matches" className="card divide-y overflow-hidden">
        {hits.map((hit) => (
          <Hit key={hit.entryId ?? hit.chatId} hit={hit} />
        ))}
      </ul>
      <ShowMore list={list} />
    </div>
  );
}
