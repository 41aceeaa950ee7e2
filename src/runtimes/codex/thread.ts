import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { messageOf, Problem } from "../../chat/problem.ts";
import { FailureError } from "../failure.ts";
import type { SessionEvent, SessionStart } from "../runtime.ts";
import { AppServer } from "./app-server.ts";
import { type CodexConfig, filesOfBinary, notInstalled, requireVersion } from "./config.ts";
import { Mirror } from "./mirror.ts";
import type { DynamicTool, Notification, Request } from "./protocol.ts";
import { configTomlOf } from "./settings.ts";
import { type ThreadContent, ThreadReader, threadPath, writeThread } from "./thread-file.ts";

interface ThreadStart {
  config: CodexConfig;
  start: SessionStart;
  content: ThreadContent;
  tools: DynamicTool[];
  emit(event: SessionEvent): void;
  onNotification(notification: Notification): void;
  onRequest(request: Request): Promise<object>;
}

/** Runs one Codex process, resumed on a thread that we wrote. A first turn resumes an empty one. */
export class Thread {
  readonly server: AppServer;
  readonly mirror: Mirror;
  readonly reader: ThreadReader;

  /** Each process gets a new home: Codex's databases would hold on to an older form of the thread. */
  static async launch(deps: ThreadStart): Promise<Thread> {
    const { config, start, content, tools } = deps;
    const path = threadPath(config, start.bound);
    const size = await writeThread(path, content, { cwd: start.bound.folder, tools });
    const home = join(dirname(path), "home");
    await rm(home, { force: true, recursive: true });
    await mkdir(home, { mode: 0o700 });
    await writeFile(join(home, "config.toml"), configTomlOf(config, start));
    return new Thread(deps, path, size, home);
  }

  private constructor(
    private readonly deps: ThreadStart,
    private readonly path: string,
    size: number,
    private readonly home: string,
  ) {
    const { config, start, content, emit, onNotification, onRequest } = deps;
    const { binary, name, processes } = config;
    if (!binary) throw notInstalled(name);
    const plain = { command: binary, args: ["app-server"] };
    // The whole of Codex is confined, and of the data folder it sees only this session's part.
    const confined = start.sandbox?.confine(plain, { readable: [filesOfBinary(binary)], writable: [dirname(path)] });
    this.mirror = new Mirror(name, start.settings.model.id, content.transcriptHash, emit);
    this.reader = new ThreadReader(
      path,
      size,
      (lines) => this.mirror.add(lines),
      (error) => this.server.giveUp(error),
    );
    const cwd = start.bound.folder;
    this.server = new AppServer({ ...(confined ?? plain), cwd, home, processes, onNotification, onRequest });
  }

  async resume(): Promise<void> {
    const { config, start } = this.deps;
    const { userAgent } = await this.server.request<{ userAgent: string }>("initialize", {
      clientInfo: { name: "throughline", version: "1" },
      capabilities: { experimentalApi: true },
    });
    try {
      requireVersion(userAgent);
    } catch (error) {
      throw error instanceof Problem ? new Error(`${error.detail} ${error.remedy}`) : error;
    }
    this.server.write({ method: "initialized" });
    // The key goes through the pipe, so that the agent's commands do not inherit the key.
    const { apiKey } = config;
    if (apiKey) await this.server.request("account/login/start", { type: "apiKey", apiKey });
    await this.request("thread/resume", {
      path: this.path,
      excludeTurns: true,
      model: start.settings.model.name,
      modelProvider: "throughline",
      cwd: start.bound.folder,
      developerInstructions: start.instructions || null,
      // Codex then requests approval before every command and change, and the project's permissions decide.
      approvalPolicy: "untrusted",
      approvalsReviewer: "user",
      sandbox: "danger-full-access",
    }).catch((error) => {
      throw error instanceof FailureError ? error : new FailureError({ kind: "rejected", detail: messageOf(error) });
    });
  }

  request<Result = unknown>(method: string, params: object = {}): Promise<Result> {
    return this.server.request(method, { threadId: this.deps.content.threadId, ...params });
  }

  /** Adds an item to what the model is sent. In mid-step, it follows the results. */
  async inject(item: object): Promise<void> {
    await this.request("thread/inject_items", { items: [item] });
  }

  /** Stops Codex's timer during `work`. Otherwise a waiting script returns to the model, which pays to poll it. */
  async withClockStopped<Result>(work: () => Promise<Result>): Promise<Result> {
    await this.request("thread/increment_elicitation");
    return work().finally(() => this.request("thread/decrement_elicitation"));
  }

  async end(): Promise<void> {
    this.reader.close();
    await this.server.end();
    await rm(this.home, { force: true, recursive: true, maxRetries: 3 });
  }
}
