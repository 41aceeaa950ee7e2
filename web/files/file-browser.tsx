import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Ban, File, Folder, FolderOpen, type LucideIcon, Pin } from "lucide-react";
import { Fragment, type ReactNode, useState } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import { limits } from "../../src/chat/limits.ts";
import { plural } from "../../src/wording/amounts.ts";
import { api, unwrap } from "../api/client.ts";
import { useProject } from "../api/queries.ts";
import { Button } from "../ui/button.tsx";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { FileView } from "./file-view.tsx";
import { fromDisk, type Place, useActivity } from "./place.ts";

/** The open folder or file is in the URL, so that links and the back button work. */
export function FileBrowser({ place }: { place: Place }): ReactNode {
  const [params] = useSearchParams();
  const file = params.get("file");
  const path = file ?? params.get("folder") ?? "";
  const pins = useProject(place.projectId)?.pinnedFiles ?? [];
  const listing = <Listing key={path} place={place} path={path} />;
  return (
    <div className="space-y-3">
      <Trail path={path} />
      {path === "" && pins.length > 0 && (
        <ul aria-label="Pinned" className="card p-1">
          {pins.map((pinned) => (
            <Row key={pinned} icon={Pin} name={pinned} opens={{ file: pinned }} />
          ))}
        </ul>
      )}
      {file ? <FileView key={path} place={place} path={path} listing={listing} /> : listing}
    </div>
  );
}

function Trail({ path }: { path: string }): ReactNode {
  const [here] = useLocation();
  const steps = path.split("/").filter(Boolean);
  const trail = [
    { name: "All files", folder: "" },
    ...steps.map((name, at) => ({ name, folder: steps.slice(0, at + 1).join("/") })),
  ];
  return (
    <nav aria-label="Path" className="font-medium wrap-anywhere">
      {trail.map(({ name, folder }, at) =>
        at === steps.length ? (
          name
        ) : (
          <Fragment key={folder}>
            <Link href={`${here}?${new URLSearchParams({ folder })}`} className="link justify-center">
              {name}
            </Link>
            <span className="mx-1.5 text-muted">/</span>
          </Fragment>
        ),
      )}
    </nav>
  );
}

function Listing({ place, path }: { place: Place; path: string }): ReactNode {
  const { projectId: id, chatId } = place;
  const [count, setCount] = useState<number>(limits.pageItems);
  const { data, error, refetch } = useQuery({
    queryKey: ["files", place, path, useActivity(place)],
    queryFn: () => unwrap(api.projects[":id"].files.$get({ param: { id }, query: { chatId, path } })),
    placeholderData: keepPreviousData,
    ...fromDisk,
  });
  if (error) return <ErrorNotice error={error} retry={refetch} />;
  if (!data) return null;
  if (data.items.length === 0) {
    return (
      <Empty icon={FolderOpen} title="This folder is empty">
        What the agent writes here will show up.
      </Empty>
    );
  }
  const hidden = data.items.length - count;
  return (
    <>
      <ul aria-label="Files" className="card p-1">
        {data.items.slice(0, count).map(({ name, path, kind }) =>
          kind === "closed" ? (
            <li key={path} className="option cursor-default text-muted">
              <Ban /> <span className="truncate">{name}</span>{" "}
              <span className="ml-auto shrink-0 text-xs">Not in the project</span>
            </li>
          ) : (
            <Row key={path} icon={kind === "folder" ? Folder : File} name={name} opens={{ [kind]: path }} />
          ),
        )}
      </ul>
      {hidden > 0 && <Button onClick={() => setCount(count * 4)}>Show more of {plural(hidden, "file")}</Button>}
    </>
  );
}

function Row({
  icon: Icon,
  name,
  opens,
}: {
  icon: LucideIcon;
  name: string;
  opens: Record<string, string>;
}): ReactNode {
  const [here] = useLocation();
  return (
    <li>
      <Link href={`${here}?${new URLSearchParams(opens)}`} className="option hover:bg-fill focus-visible:bg-fill">
        <Icon className="text-muted" /> <span className="truncate">{name}</span>
      </Link>
    </li>
  );
}
