import type { ReactNode } from "react";
import { navigate } from "wouter/use-browser-location";
import type { NewProject, Project } from "../../src/chat/project.ts";
import { cache } from "../api/cache.ts";
import { api, unwrap } from "../api/client.ts";
import { noteProject } from "../api/live-lists.ts";
import { startChat } from "../chats/actions.ts";
import { Field, Form, SubmitButton } from "../ui/form.tsx";
import { Section } from "../ui/page.tsx";
import { showToast } from "../ui/toasts.tsx";
import { useUnsaved } from "../ui/unsaved.ts";

export function OtherStarts(): ReactNode {
  return (
    <Section title="Or start another way">
      <div className="space-y-4">
        <OneFieldForm
          label="Git URL"
          hint="Cloned on the server, with its git login. Clone only what you trust."
          action="Clone"
          name="url"
        />
        <OneFieldForm
          label="Notebook name"
          hint="A new, empty folder that Throughline keeps for you."
          action="Start a notebook"
          name="name"
        />
        <Form
          className="flex flex-wrap items-center gap-3"
          submit={() => unwrap(api.projects.scratch.$post()).then(startIn)}
        >
          <SubmitButton>Start a scratch chat</SubmitButton>
          <p className="flex-1 basis-64 text-xs text-muted">
            It belongs nowhere yet, and can be promoted to a project later.
          </p>
        </Form>
      </div>
    </Section>
  );
}

/** A folder that is already a project opens as that project. */
export async function addProject(json: NewProject): Promise<void> {
  const known = cache.getQueryData<Project[]>(["projects"]) ?? [];
  const project = await unwrap(api.projects.$post({ json }));
  if (!known.some(({ id }) => id === project.id)) return startIn(project);
  noteProject(project);
  navigate(`/projects/${project.id}`);
  showToast({ text: `This folder is already the project “${project.name}”.` });
}

async function startIn(project: Project): Promise<void> {
  await startChat(project.id);
  noteProject(project);
}

interface OneFieldFormProps {
  label: string;
  hint: string;
  action: string;
  name: "url" | "name";
}

function OneFieldForm({ label, hint, action, name }: OneFieldFormProps): ReactNode {
  // A git URL may hold a password.
  const [text, setText, forget] = useUnsaved(`new-project:${name}`, "", { isPrivate: name === "url" });
  return (
    <Form className="space-y-2" submit={() => addProject({ [name]: text }).then(forget)}>
      <Field label={label} name={name} hint={hint}>
        {(field) => (
          <div className="flex items-center gap-2">
            <input
              {...field}
              autoCapitalize="none"
              spellCheck={false}
              value={text}
              onChange={({ target }) => setText(target.value)}
            />
            <SubmitButton disabled={text.trim() === ""}>{action}</SubmitButton>
          </div>
        )}
      </Field>
    </Form>
  );
}
