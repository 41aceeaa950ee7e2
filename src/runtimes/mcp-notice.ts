import { limits } from "../chat/limits.ts";
import { shorten } from "../chat/text.ts";

export function describeMcpFailure(server: string, cause: string): string {
  const words = shorten(cause, limits.failureDetailChars);
  return `The MCP server "${server}" gave no tools (${words}). Check it in the project's settings.`;
}
