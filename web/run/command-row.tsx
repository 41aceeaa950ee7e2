import { keepPreviousData, useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import {
  CircleAlert,
  CircleCheck,
  CircleStop,
  ExternalLink,
  Play,
  RotateCw,
  SendHorizontal,
  Square,
} from "lucide-react";
import { type ReactNode, useState } from "react";
import type { CommandRun, Port } from "../../src/chat/command-run.ts";
import { limits } from "../../src/chat/limits.ts";
import { describeUnreachable, urlOfPort } from "../../src/wording/runs.ts";
import { api, unwrap } from "../api/client.ts";
import { Activity } from "../chats/status-mark.tsx";
import { showChat } from "../panel/show-chat.ts";
import { Button, IconButton } from "../ui/button.tsx";
import { showError } from "../ui/toasts.tsx";
import { Output, Row } from "./row.tsx";

const route = api.chats[":id"].runs[":name"];

const states: Record<CommandRun["status"], { word: string; mark: ReactNode }> = {
  idle: { word: "", mark: <span className="size-1 rounded-full bg-edge" /> },
  running: { word: "Running…", mark: <Activity label="Running" /> },
  done: { word: "Succeeded.", mark: <CircleCheck role="img" aria-label="Succeeded" className="text-good" /> },
  failed: { word: "Failed.", mark: <CircleAlert role="img" aria-label="Failed" className="text-bad" /> },
  stopped: { word: "Stopped.", mark: <CircleStop role="img" aria-label="Stopped" className="text-muted" /> },
};

export function CommandRow({ chatId, run }: { chatId: string; run: CommandRun }): ReactNode {
  const { name, command, status, cause, startedAt, ports } = run;
  const param = { id: chatId, name };
  const client = useQueryClient();
  // Each new run opens its output again.
  const [closedAt, setClosedAt] = useState<string | null>(null);
  const isOpen = startedAt !== null && closedAt !== startedAt;
  const isRunning = status === "running";
  const { data: output } = useQuery({
    queryKey: ["run-output", chatId, name, startedAt, status],
    queryFn: () => unwrap(route.$get({ param, query: {} })),
    enabled: isOpen,
    refetchInterval: isRunning && limits.runPollMs,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const onSettled = (): Promise<void> => client.invalidateQueries({ queryKey: ["runs", chatId] });
  const starting = useMutation({ mutationFn: () => unwrap(route.$post({ param })), onSettled, onError: showError });
  const stopping = useMutation({
    mutationFn: () => unwrap(route.stop.$post({ param })),
    onSettled,
    onError: showError,
  });
  const sending = useMutation({
    mutationFn: () => unwrap(route.send.$post({ param })),
    onSuccess: () => showChat(chatId),
    onError: showError,
  });
  const start = (): void => starting.mutate();
  return (
    <Row
      mark={states[status].mark}
      title={name}
      detail={command}
      isOpen={isOpen}
      onToggle={startedAt ? () => setClosedAt(isOpen ? startedAt : null) : undefined}
      actions={
        <>
          {isRunning && <IconButton icon={RotateCw} label={`Run ${name} again`} onClick={start} />}
          <Button
            aria-label={`${isRunning ? "Stop" : "Run"} ${name}`}
            onClick={isRunning ? () => stopping.mutate() : start}
          >
            {isRunning ? <Square /> : <Play />} {isRunning ? "Stop" : "Run"}
          </Button>
        </>
      }
    >
      {isOpen && <Output text={output?.text} whenEmpty={isRunning ? "No output yet." : "It printed nothing."} />}
      {(isOpen || ports.length > 0) && (
        <div className="flex flex-wrap items-center gap-x-3 gap-y-1 border-t py-1.5 pr-1.5 pl-3">
          <p role="status" className="min-w-0 text-muted wrap-anywhere">
            {states[status].word} {cause}
          </p>
          {ports.map((port) => (
            <PortLink key={port.port} port={port} />
          ))}
          <Button
            look={status === "failed" ? "primary" : "quiet"}
            className="ml-auto"
            onClick={() => sending.isPending || sending.mutate()}
          >
            <SendHorizontal /> {status === "failed" ? "Ask the agent to fix it" : "Send to the agent"}
          </Button>
        </div>
      )}
    </Row>
  );
}

function PortLink({ port }: { port: Port }): ReactNode {
  const url = urlOfPort(port, location.hostname);
  if (!url) return <p className="order-last w-full text-xs text-warn">{describeUnreachable(port)}</p>;
  return (
    <a href={url} target="_blank" rel="noreferrer" className="link inline-flex items-center gap-1">
      {new URL(url).host} <ExternalLink className="size-3.5" />
    </a>
  );
}
