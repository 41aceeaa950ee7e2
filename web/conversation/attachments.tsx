import { FileText } from "lucide-react";
import type { ReactNode } from "react";
import type { FileBlock } from "../../src/chat/message.ts";

export function Attachments({ files }: { files: FileBlock[] }): ReactNode {
  if (files.length === 0) return null;
  return (
    <div className="flex flex-wrap items-end gap-2">
      {files.map((file) => (
        <a
          key={file.hash}
          href={urlOf(file)}
          target="_blank"
          rel="noreferrer"
          className="card max-w-full overflow-hidden"
        >
          {isImage(file) ? (
            // The height is fixed, so that the text does not jump when the image arrives.
            <img
              src={urlOf(file)}
              alt={file.name ?? "Image"}
              loading="lazy"
              className="h-40 min-w-16 object-scale-down"
            />
          ) : (
            <span className="flex items-center gap-2 px-2.5 py-1.5 text-sm">
              <FileText className="text-muted" />
              <span className="truncate">{file.name ?? file.mediaType}</span>
            </span>
          )}
        </a>
      ))}
    </div>
  );
}

export function urlOf(file: FileBlock): string {
  return `/api/files/${file.hash}`;
}

export function isImage(file: FileBlock): boolean {
  return file.mediaType.startsWith("image/");
}
