import { useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useMemo, useState } from "react";
import type { BranchChanges, Changes, GitStatus, RevertRequest } from "../../src/chat/changes.ts";
import { limits } from "../../src/chat/limits.ts";
import { joinRenames, type ShownChange } from "../../src/wording/file-changes.ts";
import { api, unwrap } from "../api/client.ts";
import { fromDisk, type Place } from "../files/place.ts";

export type Scope = Pick<RevertRequest, "of" | "turnId">;
export type ReviewedFile = ShownChange<Changes["files"][number]>;
type ShownChanges = Changes | BranchChanges | GitStatus;

export interface Diff {
  changes: ShownChanges | undefined;
  files: ReviewedFile[];
  /** It is false until all files are listed. */
  isWhole: boolean;
  error: Error | null;
  refetch(): Promise<unknown>;
  /** This fetches a file's patch when the list was too large to include it. */
  loadPatch(file: ReviewedFile): Promise<void>;
}

/** The first answer holds only enough for a screen, so that a long review opens as fast as a short one. */
const FIRST_PATCH_BYTES = 64_000;

/** The diff is read again after `activity` changes, one request at a time however fast the agent works. */
export function useDiff(place: Place, scope: Scope, activity: string): Diff {
  const {
    data: answer,
    error,
    refetch,
    isFetching,
  } = useQuery({
    queryKey: ["review", place, scope],
    async queryFn({ client, queryKey }): Promise<{ changes: ShownChanges; isCut: boolean }> {
      const isFirst = client.getQueryData(queryKey) === undefined;
      const changes = await fetchChanges(place, scope, isFirst ? { patchBytes: FIRST_PATCH_BYTES } : {});
      return { changes, isCut: isFirst && changes.files.some(({ patch }) => patch === null) };
    },
    ...fromDisk,
  });
  const { changes: data, isCut = false } = answer ?? {};
  useEffect(() => void (isCut && refetch({ cancelRefetch: false })), [isCut, refetch]);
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
    const joined = joinRenames(listed);
    const end = isCut ? joined.findIndex(({ patch }) => patch === null) : -1;
    return end === -1 ? joined : joined.slice(0, end);
  }, [data, isCut, patches]);
  async function loadPatch({ path, version }: ReviewedFile): Promise<void> {
    const [file] = (await fetchChanges(place, scope, { path })).files;
    if (file) setPatches((known) => new Map([...known, [file.version, file.patch]]));
    if (file?.version !== version) await refetch();
  }
  return { changes: data, files, isWhole: data !== undefined && !isCut, error, refetch, loadPatch };
}

function fetchChanges(
  { projectId, chatId }: Place,
  { of, turnId = "" }: Scope,
  query: { path?: string; patchBytes?: number },
): Promise<ShownChanges> {
  if (of === "uncommitted" || !chatId) {
    return unwrap(api.projects[":id"].status.$get({ param: { id: projectId }, query: { chatId, ...query } }));
  }
  if (of === "turn") return unwrap(api.turns[":id"].changes.$get({ param: { id: turnId }, query }));
  const [route, request] = [api.chats[":id"].changes, { param: { id: chatId }, query }];
  return of === "chat" ? unwrap(route.$get(request)) : unwrap(route.branch.$get(request));
}
