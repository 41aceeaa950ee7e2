import { keepPreviousData, type QueryKey, type UseInfiniteQueryResult, useInfiniteQuery } from "@tanstack/react-query";

interface PagesOptions<Item> {
  queryKey: QueryKey;
  fetchPage(cursor: string | undefined, signal: AbortSignal): Promise<{ items: Item[]; next: string | null }>;
  refetchInterval?: number;
  /** The previous key's list stays visible until the new one arrives. */
  keepsPrevious?: boolean;
}

/** The data holds only the pages loaded so far, because a whole list may be too long. `ShowMore` loads more. */
export function usePages<Item>({
  fetchPage,
  keepsPrevious,
  ...options
}: PagesOptions<Item>): UseInfiniteQueryResult<Item[]> {
  return useInfiniteQuery({
    ...options,
    queryFn: ({ pageParam, signal }) => fetchPage(pageParam || undefined, signal),
    initialPageParam: "",
    getNextPageParam: ({ next }) => next,
    select: ({ pages }) => pages.flatMap(({ items }) => items),
    placeholderData: keepsPrevious ? keepPreviousData : undefined,
    staleTime: 0,
  });
}
