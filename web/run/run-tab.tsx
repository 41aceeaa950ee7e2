import { keepPreviousData, useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { Pencil, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import type { RunCommand } from "../../src/chat/project.ts";
import { api, unwrap } from "../api/client.ts";
import { useProject } from "../api/queries.ts";
import { useFeedState } from "../feed/context.tsx";
import { Button } from "../ui/button.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { showError } from "../ui/toasts.tsx";
import { CommandRow } from "./command-row.tsx";
import { CommandsForm } from "./commands-form.tsx";
import { TaskRow } from "./task-row.tsx";

/** A change saves the whole list, so it waits until the list is known. */
export default function RunTab({ chat }: { chat: Chat }): ReactNode {
  const project = useProject(chat.projectId);
  return project && <Commands chat={chat} commands={project.runCommands} />;
}

function Commands({ chat, commands }: { chat: Chat; commands: RunCommand[] }): ReactNode {
  const client = useQueryClient();
  const tasks = useFeedState((feed) => feed.tasks);
  const [isEditing, setEditing] = useState(false);
  const request = { param: { id: chat.id }, query: {} };
  const runs = useQuery({
    queryKey: ["runs", chat.id, commands],
    queryFn: () => unwrap(api.chats[":id"].runs.$get(request)),
    // Another device may start a command too.
    refetchInterval: ({ state }) =>
      state.data?.items.some(({ status }) => status === "running") ? limits.runPollMs : limits.portCheckMs,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const suggestions = useQuery({
    queryKey: ["run-suggestions", chat.id, commands, chat.status],
    queryFn: () => unwrap(api.chats[":id"]["run-suggestions"].$get(request)),
    placeholderData: keepPreviousData,
    gcTime: 0,
  }).data?.items;
  async function save(runCommands: RunCommand[]): Promise<void> {
    await unwrap(api.projects[":id"].$patch({ param: { id: chat.projectId }, json: { runCommands } }));
    await client.invalidateQueries({ queryKey: ["projects"] });
  }
  const adding = useMutation({ mutationFn: (added: RunCommand) => save([...commands, added]), onError: showError });
  const offered = suggestions?.filter(({ name }) => !commands.some((own) => own.name === name)) ?? [];
  const items = runs.data?.items;
  return (
    <div className="min-h-0 flex-1 space-y-5 overflow-y-auto p-3">
      <section className="space-y-2">
        <div className="flex min-h-8 items-center justify-between">
          <h2 className="font-semibold">Commands</h2>
          {!isEditing && (
            <Button look="quiet" onClick={() => setEditing(true)}>
              {commands.length > 0 ? <Pencil /> : <Plus />} {commands.length > 0 ? "Edit" : "Add a command"}
            </Button>
          )}
        </div>
        {runs.error && <ErrorNotice error={runs.error} retry={runs.refetch} />}
        {isEditing && <CommandsForm commands={commands} save={save} onClose={() => setEditing(false)} />}
        {!isEditing && items?.length === 0 && (
          <p className="text-muted">
            Name the project's commands once, such as test and dev, and run them in any chat.
          </p>
        )}
        <ul hidden={isEditing} className="space-y-2">
          {items?.map((run) => (
            <CommandRow key={run.name} chatId={chat.id} run={run} />
          ))}
        </ul>
      </section>
      {tasks.length > 0 && (
        <section className="space-y-2">
          <h2 className="font-semibold">Started by the agent</h2>
          <ul className="space-y-2">
            {tasks.map((task) => (
              <TaskRow key={task.id} chatId={chat.id} task={task} />
            ))}
          </ul>
        </section>
      )}
      {!isEditing && offered.length > 0 && (
        <section className="space-y-2">
          <h2 className="font-semibold">Found in this folder</h2>
          <div className="flex flex-wrap gap-1.5">
            {offered.map((each) => (
              <Button
                key={each.name}
                aria-label={`Add ${each.command}`}
                className="max-w-full min-w-0"
                onClick={() => adding.isPending || adding.mutate(each)}
              >
                <Plus /> <span className="truncate font-mono text-xs font-normal">{each.command}</span>
              </Button>
            ))}
          </div>
        </section>
      )}
    </div>
  );
}
