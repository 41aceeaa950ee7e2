import { shorten } from "../base/text.ts";
import { limits } from "../chat/limits.ts";

export function describeMcpFailure(server: string, cause: string): string {
  const words = shorten(cause, limits.failureDetailChars);
  return `The MCP server "${server}" gave no tools (${words}). Check it in the project's settings.`;
}
