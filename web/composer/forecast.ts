import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { Chat } from "../../src/chat/chat.ts";
import type { Forecast } from "../../src/chat/forecast.ts";
import { limits } from "../../src/chat/limits.ts";
import { api, unwrap } from "../api/client.ts";
import { useFeedState } from "../feed/context.tsx";
import { runningTurnOf } from "../feed/state.ts";
import { useDraft } from "./draft.ts";

/** Gives the forecast for sending the draft, and asks again when the history, a setting or the cache changes. */
export function useForecasts(chat: Chat, models: string[]): UseQueryResult<Forecast[]> {
  const { text, files } = useDraft(chat.id);
  const progress = useFeedState((feed) => runningTurnOf(feed)?.id ?? feed.messages.at(-1)?.id);
  const step = limits.forecastStepBytes;
  const query = {
    models: models.join(),
    promptBytes: String(Math.round(new Blob([text]).size / step) * step),
    files: files.map(({ hash }) => hash).join(),
  };
  return useQuery({
    queryKey: ["forecast", chat.id, query, chat.thinking, chat.account, progress],
    queryFn: async () => (await unwrap(api.chats[":id"].forecast.$get({ param: { id: chat.id }, query }))).items,
    enabled: models.length > 0,
    staleTime: 0,
    gcTime: 0,
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: true,
    refetchInterval: ({ state }) => untilFirstExpiry(state.data ?? []),
  });
}

/** A refresh may have moved the time since. The least wait allows for a browser whose clock is ahead. */
function untilFirstExpiry(forecasts: Forecast[]): number | false {
  const times = forecasts.flatMap(({ cachedUntil }) => (cachedUntil ? Date.parse(cachedUntil) : []));
  return times.length > 0 && Math.max(limits.forecastPauseMs, Math.min(...times) - Date.now());
}
