import { keepPreviousData, type QueryKey, type UseInfiniteQueryResult, useInfiniteQuery } from "@tanstack/react-query";

interface PagesOptions<Item> {
  queryKey: QueryKey;
  fetchPage(cursor: string | undefined, signal: AbortSignal): Promise<{ items: Item[]; next: string | null }>;
  refetchInterval?: number;
  /** Shows the list of the last key until that of a new one has come. */
  keepsPrevious?: boolean;
}

/** A list that may be too long to fetch whole. Its data is the items so far, and `ShowMore` fetches further ones. */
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
