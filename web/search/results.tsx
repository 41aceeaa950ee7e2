import { SearchX } from "lucide-react";
import type { ReactNode } from "react";
import type { SearchQuery } from "../../src/chat/search.ts";
import { api, unwrap } from "../api/client.ts";
import { usePages } from "../api/pages.ts";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { ShowMore } from "../ui/show-more.tsx";
import { Hit } from "./hit.tsx";

export default function Results({ query }: { query: SearchQuery }): ReactNode {
  // Days are in the user's time zone, not in UTC.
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
        {query.q?.trim()
          ? "All the words must be in one message. Try fewer, or clear a filter."
          : "No chat is known to have changed this file."}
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
