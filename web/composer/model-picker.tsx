import { Command } from "cmdk";
import { Check, ChevronDown, Eye } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import type { Forecast } from "../../src/chat/forecast.ts";
import { limits } from "../../src/chat/limits.ts";
import type { Model } from "../../src/chat/model.ts";
import { describeChoice } from "../../src/wording/forecast.ts";
import { byProvider } from "../../src/wording/models.ts";
import { useModels } from "../api/queries.ts";
import { changeChat } from "../chats/actions.ts";
import { useFeedState } from "../feed/context.tsx";
import { Button } from "../ui/button.tsx";
import { formatCompact, formatModel } from "../ui/format.ts";
import { Popover } from "../ui/popover.tsx";
import { matchWords, SearchList } from "../ui/search-list.tsx";
import { useForecasts } from "./forecast.ts";

export function ModelPicker({ chat }: { chat: Chat }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const trigger = (
    <Button
      look="quiet"
      aria-label={`Model: ${formatModel(chat.model)}`}
      title={chat.model}
      className="h-auto! min-h-8 min-w-0"
    >
      <span className="text-left whitespace-normal wrap-anywhere">{formatModel(chat.model)}</span>{" "}
      <ChevronDown className="size-3.5" />
    </Button>
  );
  const choose = (model: string): void => {
    setOpen(false);
    changeChat(chat, { model });
  };
  return (
    <Popover label="Models" trigger={trigger} open={isOpen} onOpenChange={setOpen}>
      <Models chat={chat} choose={choose} />
    </Popover>
  );
}

function Models({ chat, choose }: { chat: Chat; choose: (id: string) => void }): ReactNode {
  const [search, setSearch] = useState("");
  const current = chat.model;
  const models = useModels().filter(
    ({ id, retirement }) => (search || !retirement || id === current) && matchWords(search, `${id} ${formatModel(id)}`),
  );
  const groups = byProvider(models).map(([provider, own]) => ({
    provider,
    count: own.length,
    shown: own.filter(({ id }, index) => index < limits.shownModels || id === current),
  }));
  const hasHistory = useFeedState((feed) => feed.messages.length > 0);
  const ids = groups.flatMap(({ shown }) => shown.map(({ id }) => id)).slice(0, limits.forecastModels);
  const forecasts = useForecasts(chat, hasHistory ? ids : []).data;
  return (
    <SearchList label="Find a model" search={search} onSearch={setSearch} initial={current}>
      {groups.map(({ provider, count, shown }) => (
        <Command.Group
          key={provider}
          heading={count > limits.shownModels ? `${provider} · search among ${count}` : provider}
        >
          {shown.map((model) => (
            <Command.Item key={model.id} value={model.id} className="option" onSelect={() => choose(model.id)}>
              <Check className={model.id === current ? "text-accent" : "invisible"} />
              <span className="min-w-0 wrap-anywhere">{formatModel(model.id)}</span>{" "}
              {!model.unreadableTypes?.includes("image/png") && (
                <span role="img" aria-label="Sees images" title="Sees images" className="text-muted">
                  <Eye className="size-3.5" />
                </span>
              )}{" "}
              <span className="ml-auto shrink-0 text-xs text-muted">{noteOn(model, forecasts)}</span>
            </Command.Item>
          ))}
        </Command.Group>
      ))}
    </SearchList>
  );
}

function noteOn(model: Model, forecasts: Forecast[] = []): string {
  if (model.retirement) return "retired";
  const forecast = forecasts.find((each) => each.model === model.id);
  return forecast ? describeChoice(forecast) : `${formatCompact(model.contextTokens)} window`;
}
