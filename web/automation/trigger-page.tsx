import { useMutation } from "@tanstack/react-query";
import { FolderPlus, Pause, Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import type { NewTrigger, TriggerChanges, TriggerWithSecret } from "../../src/chat/trigger.ts";
import { describeState } from "../../src/wording/trigger.ts";
import { cache } from "../api/cache.ts";
import { api, unwrap } from "../api/client.ts";
import { useProject, useProjects } from "../api/queries.ts";
import { Button } from "../ui/button.tsx";
import { ConfirmDialog } from "../ui/confirm-dialog.tsx";
import { Copyable } from "../ui/copyable.tsx";
import { Select } from "../ui/form.tsx";
import { Empty, ErrorNotice, Notice } from "../ui/notice.tsx";
import { Page, Section } from "../ui/page.tsx";
import { showToast } from "../ui/toasts.tsx";
import { useUnsaved } from "../ui/unsaved.ts";
import { useTrigger } from "./queries.ts";
import { RunList } from "./run-list.tsx";
import { NewSecret } from "./secret.tsx";
import { blankTrigger, TriggerForm } from "./trigger-form.tsx";

/** The server reveals a secret only once, so the tab keeps it until a reload. */
const secrets = new Map<string, string>();

function noteChange({ id, secret }: TriggerWithSecret): Promise<void> {
  if (secret) secrets.set(id, secret);
  return refresh();
}

const refresh = (): Promise<void> => cache.invalidateQueries({ queryKey: ["triggers"] });

const parent = (
  <Link
    href="/automation"
    className="text-muted after:mr-1 after:ml-2 after:text-edge after:content-['/'] hover:text-ink max-sm:hidden"
  >
    Automation
  </Link>
);

export function NewTriggerPage(): ReactNode {
  const projects = useProjects().data;
  const [chosen, choose, forgetChoice] = useUnsaved("new-trigger-project", "");
  const id = (projects?.find((project) => project.id === chosen) ?? projects?.[0])?.id;
  async function create(changes: TriggerChanges): Promise<void> {
    const json: NewTrigger = { ...blankTrigger(), ...changes };
    const trigger = await unwrap(api.projects[":id"].triggers.$post({ param: { id: id ?? "" }, json }));
    await noteChange(trigger);
    forgetChoice();
    navigate(`/automation/triggers/${trigger.id}`, { replace: true });
  }
  return (
    <Page title="New trigger" parent={parent}>
      {projects?.length === 0 && <NoProject />}
      {projects && id && (
        <TriggerForm name="new-trigger" saved={blankTrigger()} action="Add the trigger" save={create}>
          <Select
            label="Project"
            choices={projects.map(({ id, name }) => ({ value: id, label: name }))}
            value={id}
            onChange={choose}
          />
        </TriggerForm>
      )}
    </Page>
  );
}

export function NoProject(): ReactNode {
  return (
    <Empty icon={FolderPlus} title="There is no project yet">
      <Link href="/projects/new" className="link">
        Add a project
      </Link>
    </Empty>
  );
}

export function TriggerPage({ id }: { id: string }): ReactNode {
  const { data: trigger, error, refetch } = useTrigger(id);
  const project = useProject(trigger?.projectId);
  const [isDeleting, setDeleting] = useState(false);
  const [isRenewing, setRenewing] = useState(false);
  const [route, param] = [api.triggers[":id"], { id }];
  const change = (json: TriggerChanges): Promise<void> => unwrap(route.$patch({ param, json })).then(noteChange);
  const changing = useMutation({ mutationFn: change });
  const running = useMutation({
    mutationFn: () => unwrap(route.runs.$post({ param, header: {} })),
    onSuccess: refresh,
  });
  if (!trigger)
    return (
      <Page title="Trigger" parent={parent}>
        {error && <ErrorNotice error={error} retry={refetch} />}
      </Page>
    );

  const { name, paused, failures, webhook } = trigger;
  const secret = secrets.get(id);
  const actions = (
    <>
      <Button onClick={() => changing.mutate({ paused: !paused })}>
        {paused ? <Play /> : <Pause />} {paused ? "Resume" : "Pause"}
      </Button>
      <Button look="primary" disabled={running.isPending} onClick={() => running.mutate()}>
        Run now
      </Button>
    </>
  );
  return (
    <Page title={name} parent={parent} actions={actions}>
      {paused && (
        <Notice
          tone={failures > 0 ? "bad" : "warn"}
          detail={`This trigger is ${describeState(trigger)}.`}
          remedy="Until you resume it, it runs only when you ask."
        />
      )}
      {webhook && (
        <Section title="Webhook">
          <Copyable name="URL" text={`${location.origin}/hooks/${id}`} />
          {secret && <NewSecret secret={secret} />}
          <Button onClick={() => setRenewing(true)}>Replace the secret</Button>
          {isRenewing && (
            <ConfirmDialog
              title="Replace the secret?"
              action="Replace"
              onClose={() => setRenewing(false)}
              run={() => unwrap(route.secret.$post({ param })).then(noteChange)}
            >
              <p>Whatever signs with the present one is refused until you give it the new one.</p>
            </ConfirmDialog>
          )}
        </Section>
      )}
      <Section title="Latest runs">
        <RunList triggerId={id} />
      </Section>
      <Section title={project ? `Settings, in ${project.name}` : "Settings"}>
        <TriggerForm
          key={id}
          name={`trigger:${id}`}
          saved={trigger}
          action="Save"
          save={(changes) => change(changes).then(() => showToast({ text: "Saved." }))}
        />
      </Section>
      <Button onClick={() => setDeleting(true)}>Delete the trigger</Button>
      {isDeleting && (
        <ConfirmDialog
          title="Delete this trigger?"
          action="Delete"
          onClose={() => setDeleting(false)}
          run={() => unwrap(route.$delete({ param })).then(() => navigate("/automation", { replace: true }))}
        >
          <p>{name} and its history of runs are deleted. Its chats stay.</p>
        </ConfirmDialog>
      )}
    </Page>
  );
}
