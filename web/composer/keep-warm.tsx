import { useQuery } from "@tanstack/react-query";
import { Snowflake, Timer } from "lucide-react";
import type { ReactNode } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { formatCost } from "../../src/wording/amounts.ts";
import { cache } from "../api/cache.ts";
import { api, unwrap } from "../api/client.ts";
import { useProject } from "../api/queries.ts";
import { Menu, MenuActions } from "../ui/menu.tsx";
import { showError } from "../ui/toasts.tsx";

const spans = { "15 minutes": 15, "30 minutes": 30, "1 hour": 60, "2 hours": 120, "4 hours": 240 };
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

/** Asks the server to keep the chat's cache for a stated time, and shows what that will cost. */
export function KeepWarm({ chat, cachedUntil }: { chat: Chat; cachedUntil: string }): ReactNode {
  const route = api.chats[":id"]["keep-warm"];
  const param = { id: chat.id };
  // Each turn and each refresh moves the expiry, and so changes what is left to pay.
  const queryKey = ["keep-warm", chat.id, cachedUntil];
  const { data: kept } = useQuery({ queryKey, queryFn: () => unwrap(route.$get({ param })), gcTime: 0 });
  if (!useProject(chat.projectId)?.keepWarm || !kept?.holdsUntil) return null;

  const keep = (minutes: number | null): void => {
    const asked =
      minutes === null ? unwrap(route.$delete({ param })) : unwrap(route.$put({ param, json: { minutes } }));
    asked.then((answer) => cache.setQueryData(queryKey, answer), showError);
  };
  const until = kept.until && Date.parse(kept.until) > Date.now() ? new Date(kept.until) : null;
  const actions = Object.entries(spans).map(([span, minutes]) => ({
    label: `For ${span}`,
    icon: Timer,
    run: () => keep(minutes),
  }));
  if (until) actions.push({ label: "Stop keeping it warm", icon: Snowflake, run: () => keep(null) });
  return (
    <Menu
      trigger={
        <button type="button" className="min-h-6 cursor-pointer text-accent underline">
          {until ? `Kept warm until ${clock.format(until)} · ~${formatCost(kept.estimatedCostUsd)}` : "Keep warm"}
        </button>
      }
    >
      <MenuActions actions={actions} />
    </Menu>
  );
}
