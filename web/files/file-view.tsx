import { useMutation } from "@tanstack/react-query";
import { Code, Download, FileQuestion, History, Pin, PinOff } from "lucide-react";
import { lazy, type ReactNode, Suspense, useState } from "react";
import { limits } from "../../src/chat/limits.ts";
import { Problem } from "../../src/chat/problem.ts";
import type { FilePreview } from "../../src/chat/project-file.ts";
import { formatBytes } from "../../src/wording/amounts.ts";
import { api, unwrap } from "../api/client.ts";
import { noteProject } from "../api/live-lists.ts";
import { useProject } from "../api/queries.ts";
import { useHighlighted } from "../markdown/highlight.tsx";
import { Button, buttonClass } from "../ui/button.tsx";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { CodeLines } from "./code-lines.tsx";
import { MarkdownFile } from "./markdown-file.tsx";
import type { Place } from "./place.ts";
import { rawAddressOf, usePreview } from "./preview.ts";

const Results = lazy(() => import("../search/results.tsx"));

/** A link in a Markdown file does not say whether it names a folder, in which case `listing` is shown. */
export function FileView({ place, path, listing }: { place: Place; path: string; listing: ReactNode }): ReactNode {
  const { data: file, error, refetch } = usePreview(place, path);
  const [showsSource, setShowsSource] = useState(false);
  const [showsChats, setShowsChats] = useState(false);
  const address = rawAddressOf(place, path);
  const isMarkdown =
    /\.(md|markdown)$/i.test(path) && (file?.text?.length ?? Number.POSITIVE_INFINITY) <= limits.highlightedChars;
  if (error instanceof Problem && error.kind === "invalid") return listing;
  return (
    <div className="space-y-2">
      <div className="flex flex-wrap items-center justify-end gap-1">
        <p className="grow text-xs text-muted">
          {file && formatBytes(file.bytes)}
          {file?.isCut && ", of which only the start is shown"}
        </p>
        {isMarkdown && (
          <Button look="quiet" aria-pressed={showsSource} onClick={() => setShowsSource(!showsSource)}>
            <Code /> Source
          </Button>
        )}
        <Button look="quiet" aria-expanded={showsChats} onClick={() => setShowsChats(!showsChats)}>
          <History /> Changed by
        </Button>
        <PinButton projectId={place.projectId} path={path} />
        {file && (
          <a href={address} download={path.split("/").at(-1)} className={buttonClass("quiet")}>
            <Download /> Download
          </a>
        )}
      </div>
      {showsChats && (
        <section aria-label="Chats that changed this file">
          <Suspense>
            <Results query={{ projectId: place.projectId, file: `./${path}` }} />
          </Suspense>
        </section>
      )}
      {error && <ErrorNotice error={error} retry={refetch} />}
      {file && (
        <section aria-label="Preview" className="card overflow-hidden">
          <Content file={file} place={place} isRendered={isMarkdown && !showsSource} />
        </section>
      )}
    </div>
  );
}

function Content({ file, place, isRendered }: { file: FilePreview; place: Place; isRendered: boolean }): ReactNode {
  const { path, kind, text } = file;
  if (kind === "image") return <img src={rawAddressOf(place, path)} alt={path} className="mx-auto max-w-full p-3" />;
  if (!text) {
    return (
      <Empty icon={FileQuestion} title={text === null ? "This file is not text" : "This file is empty"}>
        {text === null && "Download it to open it."}
      </Empty>
    );
  }
  if (!isRendered) return <Source path={path} code={text.replace(/\n$/, "")} />;
  return <MarkdownFile place={place} path={path} text={text} />;
}

function Source({ path, code }: { path: string; code: string }): ReactNode {
  const lines = useHighlighted(code, path.split(/[./]/).at(-1));
  return <CodeLines lines={lines.map((content, index) => ({ content, gutter: String(index + 1) }))} />;
}

function PinButton({ projectId: id, path }: { projectId: string; path: string }): ReactNode {
  const pins = useProject(id)?.pinnedFiles ?? [];
  const isPinned = pins.includes(path);
  const json = { pinnedFiles: isPinned ? pins.filter((each) => each !== path) : [...pins, path] };
  const { mutate, isPending } = useMutation({
    mutationFn: () => unwrap(api.projects[":id"].$patch({ param: { id }, json })),
    onSuccess: noteProject,
  });
  return (
    <Button look="quiet" disabled={isPending} onClick={() => mutate()}>
      {isPinned ? <PinOff /> : <Pin />} {isPinned ? "Unpin" : "Pin"}
    </Button>
  );
}
