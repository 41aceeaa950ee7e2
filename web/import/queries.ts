import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { Following, Import, ImportPreview, ImportSummary } from "../../src/chat/import.ts";
import { limits } from "../../src/chat/limits.ts";
import { cache } from "../api/cache.ts";
import { allPages, api, unwrap } from "../api/client.ts";
import { reportDrafts } from "./draft-reports.ts";

/** The list is newest first, and is polled while an import runs. */
export function useImports(): UseQueryResult<ImportSummary[]> {
  return useQuery({
    queryKey: ["imports", "list"],
    queryFn: () => allPages((query) => unwrap(api.imports.$get({ query }))),
    staleTime: 0,
    refetchInterval: ({ state }) =>
      state.data?.some(({ status }) => status === "running" || status === "following") && limits.progressPollMs,
  });
}

/** The report can be long, so it is fetched only after the import ends. */
export function useReport({ id, status, progress }: ImportSummary, isWanted: boolean): UseQueryResult<Import> {
  return useQuery({
    queryKey: ["imports", "report", id, status, status === "following" && progress.filesDone],
    queryFn: () => unwrap(api.imports[":id"].$get({ param: { id }, query: {} })),
    staleTime: 0,
    enabled: isWanted && status !== "running",
  });
}

/** The empty path stands for the usual folders. `after` changes when an import ends, and with it what is new. */
export function usePreview(path: string, after: string): UseQueryResult<ImportPreview> {
  return useQuery({
    queryKey: ["import preview", path, after],
    queryFn: ({ signal }) =>
      unwrap(api.imports.preview.$post({ json: { path: path || undefined } }, { init: { signal } })),
    gcTime: 0,
  });
}

export async function startImport(path: string): Promise<void> {
  await unwrap(api.imports.$post({ json: { path: path || undefined } }));
  await cache.invalidateQueries({ queryKey: ["imports", "list"] });
}

/** It is asked again while files are waiting to be read. */
export function useFollowing(): UseQueryResult<Following> {
  return useQuery({
    queryKey: ["imports", "following"],
    queryFn: () => unwrap(api.following.$get()),
    staleTime: 0,
    refetchInterval: ({ state }) => Boolean(state.data?.waiting) && limits.progressPollMs,
  });
}

export async function setFollowing(enabled: boolean): Promise<void> {
  await unwrap(api.following.$put({ json: { enabled } }));
  await cache.invalidateQueries({ queryKey: ["imports"] });
}

export async function cancelImport(id: string): Promise<void> {
  await unwrap(api.imports[":id"].cancel.$post({ param: { id } }));
  await cache.invalidateQueries({ queryKey: ["imports", "list"] });
}

export async function undoImport(id: string): Promise<void> {
  await reportDrafts();
  await unwrap(api.imports[":id"].$delete({ param: { id } }));
  await cache.invalidateQueries({ queryKey: ["imports"] });
}
