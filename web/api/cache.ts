import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import { showError } from "../ui/toasts.tsx";
import { isPassing, isSignedOut } from "./failure.ts";

/** Nothing goes stale by age, because events update the cache and a lost connection refetches all of it. */
export const cache: QueryClient = new QueryClient({
  defaultOptions: {
    queries: {
      staleTime: Number.POSITIVE_INFINITY,
      networkMode: "always",
      retry: (failures, error) => failures < 1 && isPassing(error),
    },
    mutations: { networkMode: "always", onError: showError },
  },
  queryCache: new QueryCache({ onError: (error, { queryKey }) => queryKey[0] !== "status" && checkSignIn(error) }),
  mutationCache: new MutationCache({ onError: checkSignIn }),
});

/** The app shows its sign-in form for as long as the status query is refused. */
function checkSignIn(error: unknown): void {
  if (isSignedOut(error)) void cache.invalidateQueries({ queryKey: ["status"] });
}
