import type { ReactNode } from "react";
import { Form, SubmitButton } from "../ui/form.tsx";
import { Page, Section } from "../ui/page.tsx";
import { useUnsaved } from "../ui/unsaved.ts";
import { FolderPicker } from "./folder-picker.tsx";
import { addProject, OtherStarts } from "./other-starts.tsx";

export default function NewProjectPage(): ReactNode {
  return (
    <Page title="Add a project">
      <Section title="Folder">
        <NewProjectForm takesFocus />
      </Section>
      <OtherStarts />
    </Page>
  );
}

/** The form takes the focus only on request, because the welcome page may show it in the middle of a shortcut. */
export function NewProjectForm({ takesFocus = false }: { takesFocus?: boolean }): ReactNode {
  // Nothing is chosen at first, or one click would hand the whole home folder to an agent.
  const [path, setPath, forget] = useUnsaved("new-project:path", "");
  return (
    <Form className="space-y-3" submit={() => addProject({ path }).then(forget)}>
      <FolderPicker path={path} takesFocus={takesFocus} onChange={setPath} />
      <div className="flex flex-wrap items-center gap-3">
        <SubmitButton look="primary" disabled={path === ""}>
          Use this folder
        </SubmitButton>
        <p className="flex-1 basis-64 text-xs text-muted">
          Choose one that you trust: the agent follows its CLAUDE.md and runs its hooks and MCP servers.
        </p>
      </div>
    </Form>
  );
}
