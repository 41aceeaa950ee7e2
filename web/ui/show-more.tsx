import type { UseInfiniteQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Button } from "./button.tsx";
import { showError } from "./toasts.tsx";

export function ShowMore({ list }: { list: UseInfiniteQueryResult<unknown> }): ReactNode {
  const { hasNextPage, isFetchingNextPage, fetchNextPage } = list;
  // A disabled button would drop the focus.
  const fetchMore = (): unknown => isFetchingNextPage || fetchNextPage({ throwOnError: true }).catch(showError);
  return (
    hasNextPage && (
      <Button aria-disabled={isFetchingNextPage} onClick={fetchMore}>
        Show more
      </Button>
    )
  );
}
