import type { FileGroup } from "../chat/move-preview.ts";
import { formatBytes, plural } from "./amounts.ts";

// This stands apart from the schemas, since the web app does not load zod.

export function describeGroup({ path, files, bytes }: FileGroup): string {
  return `${path} (${path.endsWith("/") ? `${plural(files, "file")}, ` : ""}${formatBytes(bytes)})`;
}
