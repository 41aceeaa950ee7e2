import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { setTimeout as delay } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { messageOf } from "../../base/errors.ts";
import type { Environment } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { Keys } from "../../text/keys.ts";
import type { AgentProcesses } from "../agent-processes.ts";
import { FailureError } from "../failure.ts";
import { redactRequest } from "../request-redaction.ts";
import { requireVersion } from "./config.ts";
import { LineSplitter } from "./line-splitter.ts";
import type { Notification, Request } from "./protocol.ts";
import { jsonOf } from "./records.ts";

interface Launch {
  command: string;
  args: string[];
  cwd: string;
  /** This becomes the process's CODEX_HOME. */
  home: string;
  processes: AgentProcesses;
  /** These are redacted in all that the process is told, where no relay does it later. */
  keys?: Keys;
  /** The process runs on the user's own login. */
  hasLogin: boolean;
  onNotification(notification: Notification): void;
  onRequest(request: Request): Promise<object>;
}

interface Incoming {
  id?: number | string;
  method?: string;
  result?: unknown;
  error?: { message: string };
}

/** The other variables with this prefix would steer Codex behind our back. */
const ownVariables = /^CODEX_(?!CA_CERTIFICATE$|REFRESH_TOKEN_URL_OVERRIDE$)/;

/** Runs one `codex app-server` process, which speaks JSON-RPC with one message on each line. */
export class AppServer {
  /** Resolves with the end of the process's error output, which explains why it died. */
  readonly exited: Promise<string>;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly family: ReturnType<AgentProcesses["newFamily"]>;
  private readonly awaited = new Map<Incoming["id"], (answer: Incoming | FailureError) => void>();
  private lastId = 0;
  private initializing: Promise<void> | undefined;
  private fault: string | undefined;
  private death: FailureError | null = null;

  constructor(private readonly launch: Launch) {
    const { command, args, cwd, home, processes } = launch;
    this.family = processes.newFamily();
    const inherited = Object.entries(this.family.env).filter(([name]) => !ownVariables.test(name));
    // The process is detached, so that Ctrl-C in the server's terminal reaches only the server, which then stops turns
    // in order.
    this.child = spawn(command, args, {
      cwd,
      env: { ...Object.fromEntries(inherited), CODEX_HOME: home },
      detached: true,
    });
    const lines = new LineSplitter();
    let stderr = "";
    this.child.stdin.on("error", () => {});
    this.child.stdout.on("data", (chunk: Buffer) => {
      try {
        for (const line of lines.add(chunk)) this.receive(JSON.parse(line));
      } catch (error) {
        this.giveUp(error);
      }
    });
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-limits.failureDetailChars);
    });
    this.exited = new Promise<string>((resolve) => {
      this.child.on("error", (error) => resolve(error.message));
      this.child.on("exit", () => setImmediate(() => resolve(this.fault ?? errorOutput(stderr))));
    }).then((detail) => {
      this.death = new FailureError({ kind: "process", detail });
      for (const settle of this.awaited.values()) settle(this.death);
      return detail;
    });
  }

  /** These variables mark a process as one of this family. */
  get tag(): Environment {
    const { env } = this.launch.processes;
    return Object.fromEntries(Object.entries(this.family.env).filter(([name, value]) => env[name] !== value));
  }

  initialize(): Promise<void> {
    this.initializing ??= this.shakeHands();
    return this.initializing;
  }

  private async shakeHands(): Promise<void> {
    const { userAgent } = await this.request<{ userAgent: string }>("initialize", {
      clientInfo: { name: "throughline", version: "1" },
      capabilities: { experimentalApi: true },
    });
    try {
      requireVersion(userAgent);
    } catch (error) {
      throw error instanceof Problem ? new Error(`${error.detail} ${error.remedy}`) : error;
    }
    this.write({ method: "initialized" });
  }

  async died(): Promise<never> {
    await this.exited;
    throw this.death;
  }

  /** Rejects with a `FailureError` if the process dies, and with a plain one if it refuses. */
  request<Result = unknown>(method: string, params?: object): Promise<Result> {
    if (this.death) return Promise.reject(this.death);
    const id = ++this.lastId;
    this.write({ id, method, params });
    return new Promise((resolve, reject) => {
      this.awaited.set(id, (answer) => {
        this.awaited.delete(id);
        if (answer instanceof FailureError) reject(answer);
        else if (answer.error) reject(new Error(answer.error.message));
        else resolve(answer.result as Result);
      });
    });
  }

  private write(message: object): void {
    const { keys } = this.launch;
    const json = jsonOf(message);
    this.child.stdin.write(`${keys ? redactRequest(json, keys) : json}\n`);
  }

  /** Kills the process after output that cannot be read. */
  giveUp(error: unknown): void {
    this.fault ??= `its output could not be read (${messageOf(error)})`;
    this.child.kill("SIGKILL");
  }

  /** Ends the process and all that it started. Once it has started up, it needs no orderly shutdown. */
  async end(): Promise<void> {
    // Codex refreshes an expired token before its first answer. A refresh token works once, so a kill before the new
    // one is saved would sign the user out.
    if (this.launch.hasLogin)
      await Promise.race([this.initialize().catch(() => {}), delay(limits.signInCheckMs, null, { ref: false })]);
    // The family ends first, while a command that cleared its environment can still be found by its parent.
    this.child.kill("SIGSTOP");
    await this.family.end().finally(() => this.child.kill("SIGKILL"));
    await this.exited;
  }

  private receive(message: Incoming): void {
    const { id, method } = message;
    if (method === undefined) this.awaited.get(id)?.(message);
    else if (id === undefined) this.launch.onNotification(message as Notification);
    else {
      this.launch.onRequest(message as Request).then(
        (result) => this.write({ id, result }),
        (error) => this.write({ id, error: { code: -32603, message: messageOf(error) } }),
      );
    }
  }
}

/** Leaves out Codex's harmless warnings about a home in the temporary folder. */
function errorOutput(stderr: string): string {
  const lines = stripVTControlCharacters(stderr).split("\n");
  return lines.filter((line) => line.trim() && !line.includes("CODEX_HOME")).join(" ");
}
