import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { ImportPreview } from "../../src/chat/import.ts";
import { Problem } from "../../src/chat/problem.ts";
import { formatBytes, plural } from "../../src/wording/amounts.ts";
import { summarisePreview } from "../../src/wording/import.ts";
import { explain } from "../api/failure.ts";
import { Button } from "../ui/button.tsx";
import { Field } from "../ui/form.tsx";
import { ErrorNotice, Notice, Spinner } from "../ui/notice.tsx";
import { Page, Section } from "../ui/page.tsx";
import { useUnsaved } from "../ui/unsaved.ts";
import { FollowingCard } from "./following.tsx";
import { ImportCard } from "./import-card.tsx";
import { startImport, useFollowing, useImports, usePreview } from "./queries.ts";

export default function ImportPage(): ReactNode {
  const { data: imports, error, refetch } = useImports();
  const isRunning = imports?.some(({ status }) => status === "running") ?? false;
  const isReading = Boolean(useFollowing().data?.waiting);
  return (
    <Page title="Import">
      <p className="text-base text-muted">
        Bring in your chats from Claude Code, Codex, Gemini CLI, opencode and pi, whole, and go on with them on any
        model. Their files are only read.
      </p>
      <FollowingCard />
      {imports && !isRunning && <Chooser after={imports.map(({ status }) => status).join() + isReading} />}
      {error && <ErrorNotice error={error} retry={refetch} />}
      {imports && imports.length > 0 && (
        <Section title="Imports">
          {imports.map((each, index) => (
            <ImportCard key={each.id} summary={each} isNewest={index === 0} />
          ))}
        </Section>
      )}
    </Page>
  );
}

function Chooser({ after }: { after: string }): ReactNode {
  const [typed, setTyped] = useUnsaved("import-path", "");
  const [path, setPath] = useState(typed.trim());
  const preview = usePreview(path, after);
  const starting = useMutation({ mutationFn: () => startImport(path) });
  const hasNoUsualFolders = path === "" && preview.error instanceof Problem && preview.error.kind === "not_found";
  const isCurrent = typed.trim() === path;
  return (
    <div className="space-y-3">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (isCurrent) void preview.refetch();
          else setPath(typed.trim());
        }}
      >
        <Field label="File or folder" hint="On the server’s machine. Leave it empty for the usual folders.">
          {(field) => (
            <div className="flex gap-2">
              <input
                {...field}
                autoCapitalize="none"
                spellCheck={false}
                value={typed}
                onChange={({ target }) => setTyped(target.value)}
              />
              <Button type="submit">Preview</Button>
            </div>
          )}
        </Field>
      </form>
      {preview.isPending && <Spinner label="Looking for transcripts" />}
      {hasNoUsualFolders ? (
        <p className="text-muted">
          These programs keep no chats in their usual folders on this machine. If yours are elsewhere, or you have an
          export, give its path above.
        </p>
      ) : (
        preview.error && <Notice tone="warn" {...explain(preview.error)} />
      )}
      {isCurrent && preview.isSuccess && (
        <Preview preview={preview.data}>
          <Button look="primary" disabled={starting.isPending} onClick={() => starting.mutate()}>
            Import
          </Button>
        </Preview>
      )}
    </div>
  );
}

function Preview({ preview, children }: { preview: ImportPreview; children: ReactNode }): ReactNode {
  const { folders, paths } = preview;
  return (
    <section aria-label="Preview" className="card divide-y overflow-hidden">
      <div className="flex items-center gap-3 bg-panel px-3 py-2">
        <p className="min-w-0 flex-1 font-medium">
          {summarisePreview(preview)}
          <span className="block text-xs font-normal text-muted wrap-anywhere">In {paths.join(" and ")}</span>
        </p>
        {folders.length > 0 && children}
      </div>
      {folders.length > 0 && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard.
        <ul tabIndex={0} aria-label="Working folders" className="max-h-72 divide-y overflow-y-auto -outline-offset-2">
          {folders.map(({ path, exists, transcripts, bytes }) => (
            <li key={path} className="flex flex-wrap items-baseline gap-x-3 px-3 py-1.5">
              <span className="min-w-0 font-mono text-xs wrap-anywhere">
                {path ?? "Exports, and chats with no folder"}
              </span>
              {path !== null && !exists && <span className="text-xs text-warn">missing</span>}
              <span className="ml-auto text-xs text-muted tabular-nums">
                {plural(transcripts, "transcript")}, {formatBytes(bytes)}
              </span>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}
