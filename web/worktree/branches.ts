import { useQuery } from "@tanstack/react-query";
import type { BaseBranches } from "../../src/chat/worktree.ts";
import { api, unwrap } from "../api/client.ts";

export function useBaseBranches(id: string): BaseBranches | undefined {
  const queryFn = (): Promise<BaseBranches> => unwrap(api.projects[":id"].branches.$get({ param: { id } }));
  return useQuery({ queryKey: ["base-branches", id], queryFn, staleTime: 0 }).data;
}

/** The chosen branch stays in the list even if it is gone, so that a select shows what would be asked for. */
export function branchChoices(branches: BaseBranches | undefined, chosen: string): { value: string; label: string }[] {
  const names = new Set([...(branches?.items ?? []), chosen]);
  return [...names].filter(Boolean).map((name) => ({ value: name, label: name }));
}
