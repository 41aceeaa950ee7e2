import { EventEmitter, once } from "node:events";
import type { SessionEvent } from "../runtime.ts";

/** The binary starts a tool while the reply still streams, and mirrors the reply later. This tells when both are over. */
export class WholeReply {
  private readonly news = new EventEmitter().setMaxListeners(0);
  private readonly unrecorded = new Set<string>();
  private readonly recordedEarly = new Set<string>();
  private isStreaming = false;

  hear(event: SessionEvent): void {
    if (event.type === "responding") this.isStreaming = true;
    else if (event.type === "stepped") {
      this.isStreaming = false;
      for (const id of event.callIds ?? []) if (!this.recordedEarly.has(id)) this.unrecorded.add(id);
      this.recordedEarly.clear();
    } else if (event.type === "records") {
      for (const block of event.entries.flatMap(({ message }) => message?.blocks ?? []))
        if (block.type === "tool_call" && !this.unrecorded.delete(block.id)) this.recordedEarly.add(block.id);
    } else return;
    this.news.emit("changed");
  }

  async recorded(signal: AbortSignal): Promise<void> {
    while (this.isStreaming || this.unrecorded.size > 0) await once(this.news, "changed", { signal });
  }
}
