import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { limits } from "../../src/chat/limits.ts";
import type { ServerNode } from "../../src/chat/node.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { formatMoment } from "../ui/format.ts";
import { ErrorNotice } from "../ui/notice.tsx";
import { StateRow, type StateRowProps } from "./state-row.tsx";

const states: Record<ServerNode["state"], Pick<StateRowProps, "state" | "tone">> = {
  serving: { state: "Serving", tone: "good" },
  draining: { state: "Draining", tone: "off" },
  drained: { state: "Drained", tone: "off" },
  stopped: { state: "Stopped", tone: "off" },
  lost: { state: "Lost", tone: "bad" },
};

export function Servers(): ReactNode {
  const { data, error, refetch } = useQuery({
    queryKey: ["nodes"],
    queryFn: () => unwrap(api.nodes.$get({ query: {} })),
    staleTime: 0,
    refetchInterval: limits.automationPollMs,
  });
  const changing = useMutation({
    mutationFn: ({ id, state }: ServerNode) =>
      unwrap(api.nodes[":id"].$patch({ param: { id }, json: { draining: state === "serving" } })),
    onSuccess: () => refetch(),
  });
  if (error) return <ErrorNotice error={error} retry={refetch} />;
  const nodes = data?.items ?? [];

  function actionOf(node: ServerNode): ReactNode {
    const verb = node.state === "serving" ? "Drain" : "Resume";
    if (isGone(node) || (nodes.length === 1 && verb === "Drain")) return null;
    return (
      <Button aria-label={`${verb} ${node.name}`} onClick={() => changing.mutate(node)}>
        {verb}
      </Button>
    );
  }
  return (
    <ul className="card divide-y empty:hidden">
      {nodes.map((node) => (
        <StateRow key={node.id} name={node.name} {...states[node.state]} about={about(node)} action={actionOf(node)} />
      ))}
    </ul>
  );
}

function isGone({ state }: ServerNode): boolean {
  return state === "stopped" || state === "lost";
}

function about(node: ServerNode): string {
  const { current, version, chats, runningTurns, capacity, seenAt } = node;
  const load = `${runningTurns} running, ${chats - runningTurns} warm, room for ${capacity}`;
  const facts = [isGone(node) ? `Last seen ${formatMoment(seenAt)}` : load, `Version ${version}`];
  return [...(current ? ["This server"] : []), ...facts].join(" · ");
}
