import { CircleAlert, File, FolderX, type LucideIcon, MessageSquare } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Import } from "../../src/chat/import.ts";
import { limits } from "../../src/chat/limits.ts";
import { formatCount } from "../../src/wording/amounts.ts";
import {
  describeCounts,
  missingHeading,
  skippedKinds,
  summariseCheck,
  summariseKeptProjects,
  summariseUndo,
} from "../../src/wording/import.ts";
import { Button } from "../ui/button.tsx";
import { Disclosure } from "../ui/disclosure.tsx";

interface Row {
  name: string;
  href?: string;
  note: string;
}

export function Report({ report }: { report: Import }): ReactNode {
  const { chats, skipped, damage, missingFolders, kept, keptProjects, paths } = report;
  const short = (file: string): string => file.replace(`${paths.length === 1 ? paths[0] : "\0"}/`, "");
  const chatRow = ({ id, title }: { id: string; title: string | null }, note: string): Row => ({
    name: title ?? "Untitled",
    href: `/chats/${id}`,
    note,
  });
  if (report.status === "undone") {
    return (
      <div className="space-y-1">
        <p>{summariseUndo(report)}</p>
        <Rows rows={kept.map((chat) => chatRow(chat, chat.reason))} />
        {keptProjects.length > 0 && <p>{summariseKeptProjects(report)}</p>}
        <Rows rows={keptProjects.map(({ id, name, reason }) => ({ name, href: `/projects/${id}`, note: reason }))} />
      </div>
    );
  }
  const standIn = "Its chats go on in a stand-in until you give the project its new folder.";
  return (
    <div>
      <p className="mb-1 text-xs text-muted empty:hidden">{summariseCheck(report)}</p>
      <Group
        icon={CircleAlert}
        title={missingHeading}
        isAlarming
        rows={report.missing.map((missing) => ({
          name: short(missing.file),
          href: missing.chatId ? `/chats/${missing.chatId}` : undefined,
          note: describeCounts(missing),
        }))}
      />
      <Group icon={MessageSquare} title="New chats" rows={chats.map((chat) => chatRow(chat, short(chat.file)))} />
      <Group
        icon={FolderX}
        title="Missing folders"
        rows={missingFolders.map(({ projectId, path }) => ({
          name: path,
          href: `/projects/${projectId}/settings`,
          note: standIn,
        }))}
      />
      <Group
        icon={CircleAlert}
        title="Damaged lines"
        isAlarming
        rows={damage.map(({ file, line, detail }) => ({ name: `${short(file)}:${line}`, note: detail }))}
      />
      {Object.entries(skippedKinds).map(([kind, title]) => (
        <Group
          key={kind}
          icon={kind === "failed" ? CircleAlert : File}
          title={title}
          isAlarming={kind === "failed"}
          rows={skipped
            .filter((each) => each.kind === kind)
            .map(({ file, reason, chatId }) => ({
              name: short(file),
              href: chatId ? `/chats/${chatId}` : undefined,
              note: reason,
            }))}
        />
      ))}
    </div>
  );
}

function Group(props: { icon: LucideIcon; title: string; rows: Row[]; isAlarming?: boolean }): ReactNode {
  const { icon, title, rows, isAlarming } = props;
  if (rows.length === 0) return null;
  const summary = (
    <>
      <span className={isAlarming ? "text-warn" : "text-ink"}>{title}</span>{" "}
      <span className="ml-auto text-xs tabular-nums">{formatCount(rows.length)}</span>
    </>
  );
  return (
    <Disclosure icon={icon} summary={summary} suggestOpen={isAlarming}>
      <Rows rows={rows} />
    </Disclosure>
  );
}

function Rows({ rows }: { rows: Row[] }): ReactNode {
  const [count, setCount] = useState<number>(limits.defaultPageItems);
  return (
    <>
      <ul className="space-y-1.5 wrap-anywhere">
        {rows.slice(0, count).map(({ name, href, note }) => (
          <li key={`${name} ${href}`}>
            {href ? (
              <Link href={href} className="link">
                {name}
              </Link>
            ) : (
              name
            )}
            <span className="block text-xs text-muted">{note}</span>
          </li>
        ))}
      </ul>
      {rows.length > count && <Button onClick={() => setCount(count + limits.pageItems)}>Show more</Button>}
    </>
  );
}
