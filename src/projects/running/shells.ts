import { messageOf } from "../../base/errors.ts";
import { Notifier } from "../../base/notifier.ts";
import { limits } from "../../chat/limits.ts";
import { parse } from "../../chat/problem.ts";
import { type Shell, type ShellEvent, type ShellInput, ShellSize } from "../../chat/shell.ts";
import type { Keys } from "../../text/keys.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import { type Launch, prepareLaunch } from "../../workspace/shell.ts";
import type { ProjectDeps } from "../deps.ts";
import { LiveOutput } from "./live-output.ts";
import { openPty, type Pty } from "./pty.ts";
import { causeToEnd, type Supervised } from "./supervisor.ts";

/** Each chat's one interactive shell, which the web app shows as Terminal. It lives on the server that opened it. */
export interface Shells {
  /** Starts the shell, unless it runs. */
  open(chatId: string, size: ShellSize): Promise<Shell>;
  /** Yields its size and scrollback, and then all that happens. `viewerId` names this reader for `send`. */
  follow(chatId: string, viewerId: string, signal: AbortSignal): AsyncIterable<ShellEvent>;
  /** It does nothing once that viewer has left. */
  send(chatId: string, viewerId: string, input: ShellInput): void;
  /** Resolves once its processes are gone. */
  close(chatId: string): Promise<void>;
}

export function openShells(deps: ProjectDeps): Shells {
  const { supervisor } = deps;
  const byChat = new Map<string, ChatShell>();

  async function open(chatId: string, size: ShellSize): Promise<Shell> {
    const context = await supervisor.contextOf(chatId);
    const earlier = byChat.get(chatId);
    const cause = earlier && causeToEnd(earlier.context, context);
    if (cause) earlier.stop(cause);
    if (earlier?.isEnding) await earlier.ended;
    if (!earlier || earlier.isEnding) {
      const launch = await prepareLaunch(deps, context, deps.processes.env.SHELL || "bash", []);
      // Another device may have opened it meanwhile.
      if (byChat.get(chatId)?.isEnding ?? true) start(context, launch, size);
      else await launch.end();
    }
    return { folder: context.folder, isSandboxed: context.project.sandbox };
  }

  function start(context: ChatContext, launch: Launch, size: ShellSize): void {
    const { id } = context.chat;
    const shell = supervisor.start(() => new ChatShell(context, launch, size, deps.keys));
    byChat.set(id, shell);
    void shell.ended.then(() => byChat.get(id) === shell && byChat.delete(id));
  }

  return {
    open: async (chatId, size) => open(chatId, parse(ShellSize, size)),
    async *follow(chatId, viewerId, signal) {
      yield* byChat.get(chatId)?.follow(viewerId, signal) ?? [
        { type: "ended", cause: "The shell has ended." } as const,
      ];
    },
    send: (chatId, viewerId, input) => byChat.get(chatId)?.take(viewerId, input),
    async close(chatId) {
      const shell = byChat.get(chatId);
      shell?.stop("The shell was ended.");
      await shell?.ended;
    },
  };
}

interface Viewer {
  notifier: Notifier;
  signal: AbortSignal;
  /** It has drawn the output up to this offset. */
  drawn: number;
}

/** A screen answers a program's question about its kind, cursor, modes or colours with one of these, after an escape. */
const answers = /^(\[[?>]?[\d;]*(c|R|n|\$y)$|\]\d|P[01>])/;

class ChatShell implements Supervised {
  readonly ended: Promise<void>;
  private readonly pty: Pty;
  private readonly output: LiveOutput;
  private readonly viewers = new Map<string, Viewer>();
  /** The viewer that last typed or set the size. */
  private lead: Viewer | undefined;
  private cause: string | undefined;
  private hasEnded = false;

  constructor(
    readonly context: ChatContext,
    launch: Launch,
    private size: ShellSize,
    keys: Keys,
  ) {
    this.output = new LiveOutput(keys, () => this.notify());
    this.pty = openPty(launch, size, (text, source) => this.output.add(text, source));
    this.ended = this.pty.ended
      .then((code) => (code ? `The shell exited with code ${code}.` : "The shell has ended."), messageOf)
      .then((cause) => {
        this.cause ??= cause;
        this.hasEnded = true;
        this.output.flush();
        this.notify();
      });
  }

  get isEnding(): boolean {
    return this.cause !== undefined;
  }

  stop(cause: string): void {
    if (this.isEnding) return;
    this.cause = cause;
    this.pty.kill();
  }

  take(viewerId: string, input: ShellInput): void {
    const viewer = this.viewers.get(viewerId);
    if (!viewer || viewer.signal.aborted) return;
    if (input.type === "drawn") {
      viewer.drawn = input.end;
      viewer.notifier.notify();
    } else if (input.type === "size") {
      this.lead = viewer;
      this.size = { cols: input.cols, rows: input.rows };
      this.pty.resize(this.size);
      this.notify();
    } else {
      // Every screen answers, and the program would take a second answer for typing.
      const isAnswer = input.text.startsWith("\x1b") && answers.test(input.text.slice(1));
      if (!isAnswer || !this.lead) this.lead = viewer;
      if (this.lead === viewer && !this.isEnding) this.pty.write(input.text);
    }
  }

  /** Nothing is queued for a viewer: it reads the scrollback at its own pace, and skips ahead if it falls out of that. */
  async *follow(viewerId: string, signal: AbortSignal): AsyncGenerator<ShellEvent> {
    const { tail } = this.output;
    const viewer = { notifier: new Notifier(), signal, drawn: 0 };
    let sent = -1;
    let size: ShellSize | undefined;
    this.viewers.set(viewerId, viewer);
    signal.addEventListener("abort", viewer.notifier.notify);
    try {
      while (!signal.aborted) {
        if (size !== this.size) {
          size = this.size;
          yield { type: "size", ...size };
        } else if (sent < tail.end && (this.hasEnded || sent - viewer.drawn < limits.shellWindowChars)) {
          const isReplay = sent < tail.start;
          const kept = tail.from(sent);
          // The cut may have torn an escape sequence, so a replay starts at a line.
          const text =
            isReplay && tail.start > 0 ? kept.slice(kept.slice(0, limits.shellCells).indexOf("\n") + 1) : kept;
          sent = tail.end;
          yield { type: "output", text, isReplay, end: sent };
        } else if (this.hasEnded) return yield { type: "ended", cause: this.cause ?? "" };
        else await viewer.notifier.wait();
      }
    } finally {
      signal.removeEventListener("abort", viewer.notifier.notify);
      this.viewers.delete(viewerId);
      if (this.lead === viewer) this.lead = undefined;
    }
  }

  private notify(): void {
    for (const { notifier } of this.viewers.values()) notifier.notify();
  }
}
