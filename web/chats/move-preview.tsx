import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { limits } from "../../src/chat/limits.ts";
import type { FileGroup, MovePreview } from "../../src/chat/move-preview.ts";
import { plural } from "../../src/wording/amounts.ts";
import { describeGroup } from "../../src/wording/file-changes.ts";
import { explain } from "../api/failure.ts";
import { Notice, Spinner } from "../ui/notice.tsx";

export function MoveSummary({ query: { data, error } }: { query: UseQueryResult<MovePreview> }): ReactNode {
  if (error) return <Notice tone="warn" {...explain(error)} />;
  if (!data) return <Spinner label="Looking at the chat’s files" />;
  return (
    <>
      {data.comes.length > 0 && (
        <Section title="Comes along">
          {data.files.length === 0 ? <p>No files</p> : <Files groups={data.files} />}
          {data.comes.map((what) => (
            <p key={what}>{what}</p>
          ))}
        </Section>
      )}
      {data.stays.length > 0 && (
        <Section title="Stays">
          {data.stays.map(({ what, files }) => (
            <div key={what}>
              <p>{what}</p>
              <Files groups={files} />
            </div>
          ))}
        </Section>
      )}
    </>
  );
}

function Section({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <section aria-label={title} className="space-y-1 text-muted">
      <h3 className="font-medium text-ink">{title}</h3>
      {children}
    </section>
  );
}

function Files({ groups }: { groups: FileGroup[] }): ReactNode {
  const more = groups.slice(limits.pageItems).reduce((sum, { files }) => sum + files, 0);
  return (
    groups.length > 0 && (
      <ul className="border-l pl-2.5 font-mono text-xs text-ink">
        {groups.slice(0, limits.pageItems).map((group) => (
          <li key={group.path}>{describeGroup(group)}</li>
        ))}
        {more > 0 && <li>and {plural(more, "more file")}</li>}
      </ul>
    )
  );
}
