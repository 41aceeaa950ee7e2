import { useMutation, useQuery } from "@tanstack/react-query";
import { Square } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Task } from "../../src/chat/event.ts";
import { limits } from "../../src/chat/limits.ts";
import { accepted } from "../../src/server/client.ts";
import { api, unwrap } from "../api/client.ts";
import { Activity } from "../chats/status-mark.tsx";
import { Button } from "../ui/button.tsx";
import { showError } from "../ui/toasts.tsx";
import { Output, Row } from "./row.tsx";

const route = api.chats[":id"].tasks[":taskId"];

export function TaskRow({ chatId, task: { id, kind, description } }: { chatId: string; task: Task }): ReactNode {
  const param = { id: chatId, taskId: encodeURIComponent(id) };
  const [isOpen, setOpen] = useState(false);
  const { data: output } = useQuery({
    queryKey: ["task-output", chatId, id],
    queryFn: () => unwrap(route.output.$get({ param })),
    enabled: isOpen,
    refetchInterval: limits.runPollMs,
    gcTime: 0,
  });
  const stopping = useMutation({ mutationFn: () => accepted(route.stop.$post({ param })), onError: showError });
  const whenEmpty = output?.text === null ? "Its output cannot be read here." : "No output yet.";
  return (
    <Row
      mark={<Activity label="Running" />}
      title={description}
      detail={kind === "agent" ? "subagent" : undefined}
      isOpen={isOpen}
      onToggle={kind === "command" ? () => setOpen(!isOpen) : undefined}
      actions={
        <Button aria-label={`Stop ${description}`} onClick={() => stopping.mutate()}>
          <Square /> Stop
        </Button>
      }
    >
      {isOpen && <Output text={output?.text} whenEmpty={whenEmpty} />}
    </Row>
  );
}
