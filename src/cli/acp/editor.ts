import { type AgentContext, type ClientCapabilities, methods, type SessionUpdate } from "@agentclientprotocol/sdk";

/** The editor's end of one session. */
export class Editor {
  constructor(
    readonly client: AgentContext,
    readonly capabilities: ClientCapabilities,
    readonly sessionId: string,
  ) {}

  send(update: SessionUpdate): Promise<void> {
    return this.client.notify(methods.client.session.update, { sessionId: this.sessionId, update });
  }

  /** Tells of something that passes, as a line of the reply where the editor has no place for notices. */
  notify(text: string): Promise<void> {
    return this.send(
      this.capabilities.session?.notices
        ? { sessionUpdate: "notice", severity: "info", title: text }
        : { sessionUpdate: "agent_message_chunk", content: { type: "text", text: `\n\n${text}\n\n` } },
    );
  }
}
