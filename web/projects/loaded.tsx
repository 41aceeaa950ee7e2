import { useQuery } from "@tanstack/react-query";
import { clsx } from "clsx";
import { FileText, Plug } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { LoadedItem, ServerState } from "../../src/chat/loaded.ts";
import type { Project } from "../../src/chat/project.ts";
import { groupByKind, nothingLoaded, serverStates, sourceOf } from "../../src/wording/loaded.ts";
import { api, unwrap } from "../api/client.ts";
import { Disclosure } from "../ui/disclosure.tsx";
import { Select } from "../ui/form.tsx";
import { ErrorNotice, Spinner } from "../ui/notice.tsx";

const dots: Record<ServerState, string> = {
  connected: "bg-good",
  failed: "bg-bad",
  needs_sign_in: "bg-warn",
  disabled: "bg-edge",
  not_started: "bg-edge",
};

export function LoadedSetup({ project }: { project: Project }): ReactNode {
  const { id, path, model, userSetup, trusted, sandbox, mcpServers } = project;
  const { data, error, refetch } = useQuery({
    queryKey: ["loaded", id, path, model, userSetup, trusted, sandbox, Object.keys(mcpServers)],
    queryFn: () => unwrap(api.projects[":id"].loaded.$get({ param: { id } })),
    staleTime: 0,
  });
  const [chosen, choose] = useState<string>();
  if (error) return <ErrorNotice error={error} retry={refetch} />;
  if (!data) return <Spinner label="Reading the set-up" />;
  const shown = data.providers.find(({ provider }) => provider === chosen) ?? data.providers[0];
  const groups = groupByKind(shown?.items ?? []);
  return (
    <div className="space-y-3">
      {data.providers.length > 1 && (
        <div className="sm:w-1/2 sm:pr-2">
          <Select
            label="On provider"
            choices={data.providers.map(({ provider }) => ({ value: provider, label: provider }))}
            value={shown?.provider ?? ""}
            onChange={choose}
          />
        </div>
      )}
      {groups.length === 0 && <p className="text-muted">{nothingLoaded}</p>}
      <div>
        {groups.map(({ title, items }) => (
          <Disclosure
            key={title}
            icon={items[0]?.kind === "mcp_server" ? Plug : FileText}
            summary={`${title} (${items.length})`}
            suggestOpen={items.some(({ state }) => state)}
          >
            <ul className="card divide-y">
              {items.map((item, index) => (
                // biome-ignore lint/suspicious/noArrayIndexKey: Two hooks may be alike in all that is shown.
                <Item key={index} item={item} />
              ))}
            </ul>
          </Disclosure>
        ))}
      </div>
    </div>
  );
}

function Item({ item }: { item: LoadedItem }): ReactNode {
  const { name, state, detail } = item;
  return (
    <li className="px-3 py-2 wrap-anywhere">
      <p className="flex items-start justify-between gap-3">
        <span className="font-medium">{name}</span>
        {state && (
          <span className="flex shrink-0 items-center gap-1.5">
            <span className={clsx("size-2 rounded-full", dots[state])} /> {serverStates[state]}
          </span>
        )}
      </p>
      {detail && <p className={clsx("text-muted", state ? "first-letter:uppercase" : "line-clamp-2")}>{detail}</p>}
      <p className="font-mono text-xs text-muted">{sourceOf(item)}</p>
    </li>
  );
}
