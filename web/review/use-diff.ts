import { useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useMemo, useState } from "react";
import type { BranchChanges, GitStatus, RevertRequest, VersionedChanges } from "../../src/chat/changes.ts";
import { limits } from "../../src/chat/limits.ts";
import { joinRenames, type ShownChange } from "../../src/wording/file-changes.ts";
import { api, unwrap } from "../api/client.ts";
import { fromDisk, type Place } from "../files/place.ts";

export type Scope = Pick<RevertRequest, "of" | "turnId">;
export type ReviewedFile = ShownChange<VersionedChanges["files"][number]>;
type Changes = VersionedChanges | BranchChanges | GitStatus;

export interface Diff {
  changes: Changes | undefined;
  files: ReviewedFile[];
  error: Error | null;
  refetch(): Promise<unknown>;
  /** This fetches a file's patch when the list was too large to include it. */
  loadPatch(file: ReviewedFile): Promise<void>;
}

/** The diff is read again after `activity` changes, one request at a time however fast the agent works. */
export function useDiff(place: Place, scope: Scope, activity: string): Diff {
  const { data, error, refetch, isFetching } = useQuery({
    queryKey: ["review", place, scope],
    queryFn: () => fetchChanges(place, scope),
    ...fromDisk,
  });
  const [seen, setSeen] = useState(activity);
  const catchUp = useEffectEvent(() => {
    setSeen(activity);
    void refetch({ cancelRefetch: false });
  });
  const isDue = seen !== activity && !isFetching;
  useEffect(() => {
    const timer = isDue ? setTimeout(catchUp, limits.reviewRefreshMs) : undefined;
    return () => clearTimeout(timer);
  }, [isDue]);
  // The user may come back from an editor beside this window.
  useEffect(() => {
    const onFocus = (): void => catchUp();
    addEventListener("focus", onFocus);
    return () => removeEventListener("focus", onFocus);
  }, []);

  const [patches, setPatches] = useState<ReadonlyMap<string, string | null>>(new Map());
  const files = useMemo(() => {
    // A rename's own patch cannot be asked for by one path, so without it the two paths stand apart.
    const listed = (data?.files ?? []).map(({ renamedFrom, ...file }) => ({
      ...file,
      patch: file.patch ?? patches.get(file.version) ?? null,
      renamedFrom: renamedFrom?.patch === null ? undefined : renamedFrom,
    }));
    return joinRenames(listed);
  }, [data, patches]);
  async function loadPatch({ path, version }: ReviewedFile): Promise<void> {
    const [file] = (await fetchChanges(place, scope, path)).files;
    if (file) setPatches((known) => new Map([...known, [file.version, file.patch]]));
    if (file?.version !== version) await refetch();
  }
  return { changes: data, files, error, refetch, loadPatch };
}

function fetchChanges({ projectId, chatId }: Place, { of, turnId = "" }: Scope, path?: string): Promise<Changes> {
  if (of === "uncommitted" || !chatId) {
    return unwrap(api.projects[":id"].status.$get({ param: { id: projectId }, query: { chatId, path } }));
  }
  if (of === "turn") return unwrap(api.turns[":id"].changes.$get({ param: { id: turnId }, query: { path } }));
  const [route, request] = [api.chats[":id"].changes, { param: { id: chatId }, query: { path } }];
  return of === "chat" ? unwrap(route.$get(request)) : unwrap(route.branch.$get(request));
}
