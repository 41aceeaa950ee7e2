import { dirname, join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { FailureError } from "../failure.ts";
import type { SessionEvent, SessionStart } from "../runtime.ts";
import { AppServer } from "./app-server.ts";
import { Billing } from "./billing.ts";
import { filesOfBinary, notInstalled } from "./config.ts";
import { failureOfWarning, refusedFile } from "./config-warnings.ts";
import { keysToRedact, type LaunchConfig, loginStampOf } from "./credential.ts";
import { makeHome, removeHome } from "./home.ts";
import { Mirror } from "./mirror.ts";
import type { ConfigWarning, DynamicTool, Notification, Request } from "./protocol.ts";
import { argumentsOfProcess, environmentPolicy, providerOverrides, settingsOfSession } from "./settings.ts";
import { type ThreadContent, ThreadReader, threadPath, writeThread } from "./thread-file.ts";
import { stringOf } from "./user-config.ts";
import { type CodexSetup, pathsOfSetup } from "./user-setup.ts";

interface ThreadStart {
  config: LaunchConfig;
  setup: CodexSetup;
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
  readonly billing: Billing;
  private readonly warnings: ConfigWarning[] = [];
  private loginStamp: string | undefined;

  /** Each process gets a new home: Codex's databases would hold on to an older form of the thread. */
  static async launch(deps: ThreadStart): Promise<Thread> {
    const { config, setup, start, content, tools } = deps;
    const path = threadPath(config, start.bound);
    const size = await writeThread(path, content, { cwd: start.bound.folder, tools });
    const home = join(dirname(path), "home");
    await makeHome(home, config.credential, settingsOfSession(config.credential, start, setup), setup);
    return new Thread(deps, path, size, home);
  }

  private constructor(
    private readonly deps: ThreadStart,
    private readonly path: string,
    size: number,
    readonly home: string,
  ) {
    const { config, setup, start, content, emit, onNotification, onRequest } = deps;
    const { binary, name, processes } = config;
    if (!binary) throw notInstalled(name);
    const plain = { command: binary, args: argumentsOfProcess(config.credential) };
    // The whole of Codex is confined, and of the data folder it sees only this session's part.
    const readable = [filesOfBinary(binary), ...pathsOfSetup(setup, start.ruleSources.home)];
    const confined = start.sandbox?.confine(plain, { readable, writable: [dirname(path)] });
    const keys = keysToRedact(config);
    this.billing = new Billing(config);
    this.mirror = new Mirror(name, start.settings.model.id, content.transcriptHash, emit, keys);
    this.reader = new ThreadReader(
      path,
      size,
      (lines) => this.mirror.add(lines),
      (error) => this.server.giveUp(error),
    );
    const cwd = start.bound.folder;
    const hasLogin = config.credential.kind === "login";
    this.server = new AppServer({
      ...(confined ?? plain),
      cwd,
      home,
      processes,
      keys,
      hasLogin,
      onNotification: (notification) => {
        if (notification.method === "configWarning") this.warnings.push(notification.params);
        onNotification(notification);
      },
      onRequest,
    });
  }

  /** Codex keeps the login that it started with, also after the user has signed in to another account. */
  get hasStaleLogin(): boolean {
    return this.loginStamp !== loginStampOf(this.deps.config.credential);
  }

  async resume(): Promise<void> {
    const { config, setup, start, emit } = this.deps;
    const { server } = this;
    await server.initialize();
    await this.requireValidFiles();
    emit({ type: "billing", ...(await this.billing.start(server)) });
    this.loginStamp = loginStampOf(config.credential);
    // The skills stay where they are, since the prompt names their paths.
    if (setup.skillsFolder) await server.request("skills/extraRoots/set", { extraRoots: [setup.skillsFolder] });
    const instructions = [stringOf(setup.settings.developer_instructions), start.instructions].filter(Boolean);
    await this.request("thread/resume", {
      path: this.path,
      excludeTurns: true,
      model: start.settings.model.name,
      modelProvider: "throughline",
      cwd: start.bound.folder,
      developerInstructions: instructions.join("\n\n") || null,
      config: {
        ...providerOverrides(config.credential),
        shell_environment_policy: environmentPolicy(setup, { ...start.untrusted?.env, ...server.tag }),
      },
      // Codex then requests approval before every command and change, and the project's permissions decide.
      approvalPolicy: "untrusted",
      approvalsReviewer: "user",
      sandbox: "danger-full-access",
    }).catch((error) => {
      if (error instanceof FailureError) throw error;
      const detail = messageOf(error);
      const [, cause] = detail.split("failed to load configuration: ");
      throw new FailureError(
        cause ? refusedFile(join(setup.folder, "config.toml"), cause) : { kind: "rejected", detail },
      );
    });
  }

  private async requireValidFiles(): Promise<void> {
    // Codex's warnings come before its answer to any request after the first.
    await this.server.request("thread/loaded/list", {});
    const [failure] = this.warnings.flatMap((each) => failureOfWarning(each, this.home, this.deps.setup.folder) ?? []);
    if (failure) throw new FailureError(failure);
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

  /** Frees the thread's files for the next session, and leaves the process running. */
  async leave(): Promise<void> {
    this.reader.close();
    await removeHome(this.home);
  }

  async end(): Promise<void> {
    this.reader.close();
    await this.server.end();
    await removeHome(this.home);
  }
}
