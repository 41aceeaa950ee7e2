import { clsx } from "clsx";
import { Check, ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ReviewedFile } from "./use-diff.ts";

const marks = {
  added: ["A", "text-good"],
  modified: ["M", "text-warn"],
  deleted: ["D", "text-bad"],
  renamed: ["R", "text-accent"],
};
const row = "option sm:pointer-fine:min-h-7! w-full gap-1.5! py-0! text-left hover:bg-fill focus-visible:bg-fill";

interface FileTreeProps {
  files: ReviewedFile[];
  isViewed: (file: ReviewedFile) => boolean;
  onChoose: (path: string) => void;
  /** The files all lie in this folder, which ends in a slash. */
  folder?: string;
}

export function FileTree({ folder = "", ...props }: FileTreeProps): ReactNode {
  const { files, isViewed, onChoose } = props;
  const groups = new Map<string, ReviewedFile[]>();
  for (const file of files) {
    const name = /^[^/]*\/?/.exec(file.path.slice(folder.length))?.[0] ?? "";
    groups.get(name)?.push(file) ?? groups.set(name, [file]);
  }
  return (
    <ul className={clsx(folder && "ml-3.5 border-l pl-0.5")}>
      {[...groups].map(([name, inner]) => {
        const [file] = inner;
        if (name.endsWith("/") || !file) return <Folder key={name} {...props} files={inner} folder={folder} />;
        const [letter, colour] = marks[file.status];
        return (
          <li key={name} className="[contain-intrinsic-size:auto_1.75rem] [content-visibility:auto]">
            <button
              type="button"
              title={`${file.path}, ${file.status}`}
              className={row}
              onClick={() => onChoose(file.path)}
            >
              <span aria-hidden className={clsx("w-3 shrink-0 text-center font-mono text-xs", colour)}>
                {letter}
              </span>
              <span className={clsx("flex-1 truncate", isViewed(file) && "text-muted")}>{name}</span>
              {isViewed(file) && <Check role="img" aria-label="viewed" className="text-accent" />}
            </button>
          </li>
        );
      })}
    </ul>
  );
}

/** Folders that hold only one another share a row. */
function Folder({ folder = "", ...props }: FileTreeProps): ReactNode {
  const [isOpen, setOpen] = useState(true);
  let shared = props.files[0]?.path.replace(/[^/]*$/, "") ?? "";
  while (!props.files.every(({ path }) => path.startsWith(shared))) shared = shared.replace(/[^/]*\/$/, "");
  return (
    <li>
      <button type="button" aria-expanded={isOpen} className={clsx(row, "text-muted")} onClick={() => setOpen(!isOpen)}>
        <ChevronRight className={clsx("size-3!", isOpen && "rotate-90")} />
        <span className="truncate">{shared.slice(folder.length, -1)}</span>
      </button>
      {isOpen && <FileTree {...props} folder={shared} />}
    </li>
  );
}
