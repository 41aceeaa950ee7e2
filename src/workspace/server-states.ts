import type { ServerReport } from "../chat/loaded.ts";

/** Keeps what this server's agents last said of each project's MCP servers. */
export class ServerStates {
  private readonly reports = new Map<string, Map<string, ServerReport>>();

  /** Gives a project's reports on one provider, by the MCP server's name. */
  of(projectId: string, provider: string): Map<string, ServerReport> {
    const key = `${projectId} ${provider}`;
    const known = this.reports.get(key) ?? new Map<string, ServerReport>();
    this.reports.set(key, known);
    return known;
  }
}
