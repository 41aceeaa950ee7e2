import { Command } from "cmdk";
import { Check, ChevronDown, Eye } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import type { Model } from "../../src/chat/model.ts";
import type { Turn } from "../../src/chat/turn.ts";
import { formatCost } from "../../src/wording/amounts.ts";
import { byProvider } from "../../src/wording/models.ts";
import { useModels } from "../api/queries.ts";
import { changeChat } from "../chats/actions.ts";
import { useMeasuredTurns } from "../continuity/measured-turns.ts";
import { estimateResend } from "../continuity/resend.ts";
import { Button } from "../ui/button.tsx";
import { formatCompact, formatModel } from "../ui/format.ts";
import { Popover } from "../ui/popover.tsx";
import { matchWords, SearchList } from "../ui/search-list.tsx";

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
      <Models current={chat.model} choose={choose} />
    </Popover>
  );
}

function Models({ current, choose }: { current: string; choose: (id: string) => void }): ReactNode {
  const [search, setSearch] = useState("");
  const turns = useMeasuredTurns();
  const models = useModels().filter(
    ({ id, retirement }) => (search || !retirement || id === current) && matchWords(search, `${id} ${formatModel(id)}`),
  );
  return (
    <SearchList label="Find a model" search={search} onSearch={setSearch} initial={current}>
      {byProvider(models).map(([provider, own]) => (
        <Command.Group
          key={provider}
          heading={own.length > limits.shownModels ? `${provider} · search among ${own.length}` : provider}
        >
          {own
            .filter(({ id }, index) => index < limits.shownModels || id === current)
            .map((model) => (
              <Command.Item key={model.id} value={model.id} className="option" onSelect={() => choose(model.id)}>
                <Check className={model.id === current ? "text-accent" : "invisible"} />
                <span className="min-w-0 wrap-anywhere">{formatModel(model.id)}</span>{" "}
                {!model.unreadableTypes?.includes("image/png") && (
                  <span role="img" aria-label="Sees images" title="Sees images" className="text-muted">
                    <Eye className="size-3.5" />
                  </span>
                )}{" "}
                <span className="ml-auto shrink-0 text-xs text-muted">{forecast(model, turns)}</span>
              </Command.Item>
            ))}
        </Command.Group>
      ))}
    </SearchList>
  );
}

function forecast(model: Model, turns: Turn[]): string {
  if (model.retirement) return "retired";
  if (turns.length === 0) return `${formatCompact(model.contextTokens)} window`;
  const { tokens, dollars, fits } = estimateResend(model, turns, Date.now());
  if (!fits) return "needs a summary to fit";
  if (tokens === 0) return "history is cached";
  const last = turns.findLast((turn) => turn.model.startsWith(`${model.provider}/`));
  const price = dollars === null || last?.payer?.kind === "plan" ? "" : ` · ${formatCost(dollars)}`;
  return `re-sends ~${formatCompact(tokens)} tokens${price}`;
}
