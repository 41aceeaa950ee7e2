import type { ReactNode } from "react";
import { Link } from "wouter";
import { useStatus } from "../api/queries.ts";
import { Payers } from "../payers/payers.tsx";
import { NewProjectForm } from "../projects/new-project.tsx";
import { OtherStarts } from "../projects/other-starts.tsx";
import { Providers } from "../settings/provider-list.tsx";
import { Page, Section } from "../ui/page.tsx";
import { FirstKey } from "./first-key.tsx";
import { FoundChats } from "./found-chats.tsx";

export default function FirstRun(): ReactNode {
  const status = useStatus().data;
  return (
    <Page title="Welcome">
      <FoundChats />
      <div className="space-y-1">
        <p className="text-xl font-semibold">Give an agent a folder to work in</p>
        <p className="text-base text-muted">
          Its chats live on this server. They outlast restarts and changes of model, and you can pick them up from any
          browser. You can also{" "}
          <Link href="/import" className="link">
            import your chats from Claude Code, Codex, Gemini CLI, opencode and pi
          </Link>
          .
        </p>
      </div>
      {status && <FirstKey status={status} />}
      <Section title="Folder">
        <NewProjectForm />
      </Section>
      <Payers title="Who pays" />
      <OtherStarts />
      <Section title="Providers">
        <Providers />
      </Section>
    </Page>
  );
}
