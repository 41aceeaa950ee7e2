import { FileCode, FileJson, FileText } from "lucide-react";
import type { Chat } from "../../src/chat/chat.ts";
import type { ExportFormat } from "../../src/chat/import.ts";
import { api } from "../api/client.ts";
import type { Action } from "../ui/menu.tsx";

export function exportsOf({ id }: Chat): Action[] {
  // A link lets the browser write the file as it arrives, under the name that the server gives it.
  const download = (format: ExportFormat) => (): void => {
    const link = document.createElement("a");
    link.href = api.chats[":id"].export.$url({ param: { id }, query: { format } }).href;
    link.download = "";
    link.click();
  };
  return [
    { label: "Export as Markdown", icon: FileText, run: download("markdown") },
    { label: "Export as HTML", icon: FileCode, run: download("html") },
    { label: "Export as JSON", icon: FileJson, run: download("json") },
  ];
}
