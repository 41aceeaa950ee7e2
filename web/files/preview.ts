import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { FilePreview } from "../../src/chat/project-file.ts";
import { api, unwrap } from "../api/client.ts";
import { fromDisk, type Place, useActivity } from "./place.ts";

export function usePreview(place: Place, path: string): UseQueryResult<FilePreview> {
  const { projectId: id, chatId } = place;
  return useQuery({
    queryKey: ["preview", place, path, useActivity(place)],
    queryFn: () => unwrap(api.projects[":id"].preview.$get({ param: { id }, query: { chatId, path } })),
    placeholderData: keepPreviousData,
    ...fromDisk,
  });
}

export function rawAddressOf({ projectId: id, chatId }: Place, path: string): string {
  return api.projects[":id"].raw.$url({ param: { id }, query: { chatId, path } }).href;
}
