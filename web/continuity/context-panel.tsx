import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import { api, unwrap } from "../api/client.ts";
import { useAccounts, useStats } from "../api/queries.ts";
import { changeChat } from "../chats/actions.ts";
import { hasPlan, Payers } from "../payers/payers.tsx";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Select } from "../ui/form.tsx";
import { formatCompact, formatModel, formatShare } from "../ui/format.ts";
import { ErrorNotice } from "../ui/notice.tsx";
import { Section } from "../ui/page.tsx";
import { Totals } from "../usage/totals.tsx";
import { useContextUse } from "./gauge.tsx";
import { TurnChart } from "./turn-chart.tsx";

export default function ContextPanel({ chat, onClose }: { chat: Chat; onClose: () => void }): ReactNode {
  const { id, status } = chat;
  const { used, window } = useContextUse(chat);
  const { data: stats, refetch: refetchStats } = useStats({ chatId: id });
  useEffect(() => {
    if (status !== "waiting") void refetchStats();
  }, [status, refetchStats]);

  return (
    <Dialog title="Context and cost" place="right" onClose={onClose}>
      <div className="space-y-6">
        <div className="space-y-1.5">
          <div className="h-1.5 overflow-hidden rounded-full bg-fill">
            <div className="h-full bg-accent" style={{ width: formatShare(used, window) }} />
          </div>
          <p className="text-muted">
            The history fills {formatCompact(used)} of the {formatCompact(window)} tokens that {formatModel(chat.model)}{" "}
            can read.
          </p>
        </div>
        {stats && <Totals sum={stats.total} />}
        <Payers title="Plan limits" only={(state) => hasPlan(state) && chat.model.startsWith(`${state.provider}/`)} />
        <ChartedTurns chat={chat} />
        <ContinuitySettings chat={chat} />
      </div>
    </Dialog>
  );
}

function ChartedTurns({ chat: { id, status } }: { chat: Chat }): ReactNode {
  // The stack has one cursor for each page back from the newest turns.
  const [cursors, setCursors] = useState<string[]>([]);
  const query = { limit: String(limits.chartedTurns), cursor: cursors.at(-1) };
  const reading = useQuery({
    queryKey: ["turns", id, query],
    queryFn: () => unwrap(api.chats[":id"].turns.$get({ param: { id }, query })),
    placeholderData: keepPreviousData,
    staleTime: 0,
  });
  const { data: page, error, refetch } = reading;
  useEffect(() => {
    if (status !== "waiting") void refetch();
  }, [status, refetch]);
  const turns = page?.items.filter(({ continuity, startedAt }) => continuity && startedAt).reverse() ?? [];
  const next = page?.next;

  function showEarlier(): void {
    if (next && !reading.isPlaceholderData) setCursors([...cursors, next]);
  }

  return (
    <Section title="Input tokens by turn">
      {(next || cursors.length > 0) && (
        <div className="flex justify-between">
          <Button data-repeats disabled={!next} onClick={showEarlier}>
            Earlier turns
          </Button>
          <Button data-repeats disabled={cursors.length === 0} onClick={() => setCursors(cursors.slice(0, -1))}>
            Later turns
          </Button>
        </div>
      )}
      {error && <ErrorNotice error={error} retry={refetch} />}
      {turns.length > 0 ? <TurnChart turns={turns} /> : page && <p className="text-muted">No turn has ended yet.</p>}
    </Section>
  );
}

const continuityChoices = [
  { value: "null", label: "As in the project" },
  { value: "true", label: "On" },
  { value: "false", label: "Off", hint: "Each turn gets a throwaway session, written from the log." },
];

function ContinuitySettings({ chat }: { chat: Chat }): ReactNode {
  const accounts = useAccounts().data ?? [];
  return (
    <div className="grid grid-cols-2 gap-3">
      <Select
        label="Continuity"
        choices={continuityChoices}
        value={String(chat.continuity)}
        onChange={(value) => changeChat(chat, { continuity: JSON.parse(value) })}
      />
      <Select
        label="Account"
        choices={[{ value: "", label: "Automatic" }, ...accounts.map(({ name }) => ({ value: name, label: name }))]}
        value={chat.account ?? ""}
        onChange={(account) => changeChat(chat, { account: account || null })}
      />
    </div>
  );
}
