import { useQuery } from "@tanstack/react-query";
import type { SearchProgram } from "../../src/chat/search.ts";
import { api, unwrap } from "../api/client.ts";

export function usePrograms(): SearchProgram[] {
  const queryFn = () => unwrap(api.search.programs.$get({ query: {} }));
  return useQuery({ queryKey: ["programs"], queryFn, staleTime: Number.POSITIVE_INFINITY }).data?.items ?? [];
}
