import { type UseQueryResult, useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Project } from "../../src/chat/project.ts";
import type { FolderSetup } from "../../src/chat/trust.ts";
import { setupKinds, withoutTrust } from "../../src/wording/approval.ts";
import { api, unwrap } from "../api/client.ts";
import { noteProject } from "../api/live-lists.ts";
import { useProject } from "../api/queries.ts";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Notice } from "../ui/notice.tsx";

export function TrustQuestion({ setup, decide }: { setup: FolderSetup; decide(trusted: boolean): void }): ReactNode {
  return (
    <div className="space-y-3">
      <p className="wrap-anywhere">
        Trusting <span className="font-mono text-xs">{setup.folder}</span> lets these run or apply:
      </p>
      <ul className="card divide-y wrap-anywhere">
        {setup.items.map(({ kind, file, detail }) => (
          <li key={`${kind} ${detail}`} className="px-3 py-1.5">
            <span className="block text-xs text-muted">
              {setupKinds[kind]}, in {file}
            </span>
            <code className="font-mono text-xs">{detail}</code>
          </li>
        ))}
      </ul>
      <p className="text-xs text-muted">{withoutTrust}</p>
      <form className="flex flex-wrap gap-2">
        <Button onClick={() => decide(false)}>Go on without</Button>
        <Button look="primary" onClick={() => decide(true)}>
          Trust the folder
        </Button>
      </form>
    </div>
  );
}

/** The notice appears while an untrusted folder's setup is being ignored. */
export function TrustNotice({ projectId }: { projectId: string }): ReactNode {
  const project = useProject(projectId);
  const { data: setup, refetch } = useSetup(project);
  const [isOpen, setOpen] = useState(false);
  const deciding = useMutation({
    mutationFn: (trusted: boolean) =>
      unwrap(api.projects[":id"].$patch({ param: { id: projectId }, json: { trusted } })),
    onSuccess: (saved) => {
      noteProject(saved);
      setOpen(false);
    },
  });
  if (!project || project.trusted || !setup?.items.length) return null;
  return (
    <>
      <Notice tone="warn" detail="This folder is not trusted." remedy="Its own hooks, servers and allow rules are off.">
        <Button onClick={() => refetch().then(() => setOpen(true))}>Review</Button>
      </Notice>
      {isOpen && (
        <Dialog title="Trust this folder?" onClose={() => setOpen(false)}>
          <TrustQuestion setup={setup} decide={deciding.mutate} />
        </Dialog>
      )}
    </>
  );
}

function useSetup(project: Project | undefined): UseQueryResult<FolderSetup> {
  return useQuery({
    queryKey: ["folder setup", project?.id, project?.path],
    queryFn: () => unwrap(api.projects[":id"].setup.$get({ param: { id: project?.id ?? "" } })),
    enabled: project !== undefined && !project.trusted,
    staleTime: 0,
  });
}
