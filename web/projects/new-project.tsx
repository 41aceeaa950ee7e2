import { type ReactNode, useState } from "react";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { Page, Section } from "../ui/page.tsx";
import { FolderPicker, useFolder } from "./folder-picker.tsx";
import { OtherStarts, useAdding } from "./other-starts.tsx";

export function NewProjectPage(): ReactNode {
  return (
    <Page title="Add a project">
      <Section title="Folder">
        <NewProjectForm takesFocus />
      </Section>
      <OtherStarts />
    </Page>
  );
}

/** It takes the focus only where the user asked for it. The welcome page shows it unasked, maybe amid a shortcut. */
export function NewProjectForm({ takesFocus = false }: { takesFocus?: boolean }): ReactNode {
  const home = useFolder("").data?.path ?? "";
  const [typed, setTyped] = useState<string>();
  const path = typed ?? (home && `${home.replace(/\/$/, "")}/`);
  const adding = useAdding(() => unwrap(api.projects.$post({ json: { path } })));
  return (
    <form
      className="space-y-3"
      onSubmit={(event) => {
        event.preventDefault();
        adding.mutate();
      }}
    >
      <FolderPicker
        path={path}
        takesFocus={takesFocus}
        onChange={(changed) => {
          setTyped(changed);
          adding.reset();
        }}
      />
      {adding.error && <ErrorNotice error={adding.error} />}
      <div className="flex flex-wrap items-center gap-3">
        <Button type="submit" look="primary" disabled={path === "" || adding.isPending}>
          Use this folder
        </Button>
        <p className="flex-1 basis-64 text-xs text-muted">
          Choose one that you trust: the agent follows its CLAUDE.md and runs its hooks and MCP servers.
        </p>
      </div>
    </form>
  );
}
