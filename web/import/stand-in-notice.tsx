import type { ReactNode } from "react";
import { Link } from "wouter";
import { useProject } from "../api/queries.ts";
import { buttonClass } from "../ui/button.tsx";
import { Notice } from "../ui/notice.tsx";

export function StandInNotice({ projectId }: { projectId: string }): ReactNode {
  const project = useProject(projectId);
  if (!project?.standIn) return null;
  return (
    <Notice
      tone="warn"
      detail={`The folder ${project.path} was not found.`}
      remedy="The agent works in a stand-in, without the project’s files."
    >
      <Link href={`/projects/${projectId}/settings`} className={buttonClass("outline")}>
        Set the folder
      </Link>
    </Notice>
  );
}
