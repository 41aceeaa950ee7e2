import { ArrowLeftRight, RotateCcw } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Turn } from "../../src/chat/turn.ts";
import { formatCount } from "../../src/wording/amounts.ts";
import { ColumnChart } from "../ui/column-chart.tsx";
import { formatCompact, formatModel } from "../ui/format.ts";
import Observation from "./observation.tsx";

const switchIcon = <ArrowLeftRight className="size-3 text-ink" />;
const restartIcon = <RotateCcw className="size-3 text-ink" />;

/** `turns` must have ended, and come oldest first. */
export function TurnChart({ turns }: { turns: Turn[] }): ReactNode {
  const [chosenId, choose] = useState<string>();
  const chosen = turns.find(({ id }) => id === chosenId) ?? turns.at(-1);
  const columns = turns.map(({ id, model, usage, continuity }, index) => {
    const isSwitch = index > 0 && turns[index - 1]?.model !== model;
    const isRestart = continuity?.attempts !== 0 && continuity?.kind !== "delta" && continuity?.kind !== "bootstrap";
    const tokens = `${formatCount(usage.cacheReadTokens)} cached and ${formatCount(usage.uncachedTokens)} uncached tokens`;
    return {
      key: id,
      description: [tokens, isSwitch && `switched to ${formatModel(model)}`, isRestart && "agent restarted"]
        .filter(Boolean)
        .join(", "),
      parts: [
        { value: usage.cacheReadTokens, className: "bg-cached" },
        { value: usage.uncachedTokens, className: "bg-uncached" },
      ],
      marker: isSwitch ? switchIcon : isRestart && restartIcon,
    };
  });
  return (
    <div className="space-y-2">
      <ColumnChart
        label="Input tokens by turn"
        columns={columns}
        formatValue={formatCompact}
        chosen={chosen?.id}
        onChoose={choose}
      />
      <ul className="flex flex-wrap gap-x-4 gap-y-1 text-xs text-muted *:flex *:items-center *:gap-1.5">
        <li>
          <span className="size-2.5 rounded-xs bg-cached" /> Cached
        </li>
        <li>
          <span className="size-2.5 rounded-xs bg-uncached" /> Uncached
        </li>
        <li>{switchIcon} Model switch</li>
        <li>{restartIcon} Restart</li>
      </ul>
      {chosen?.continuity && (
        <div className="card mt-3 space-y-2 p-3">
          <p className="truncate font-medium">{chosen.prompts[0]?.text ?? "A turn that the agent started"}</p>
          <Observation turn={chosen} continuity={chosen.continuity} />
        </div>
      )}
    </div>
  );
}
