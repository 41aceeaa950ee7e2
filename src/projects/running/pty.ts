import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import type { Readable } from "node:stream";
import { limits } from "../../chat/limits.ts";
import type { ShellSize } from "../../chat/shell.ts";
import type { Launch } from "../../workspace/shell.ts";

/**
 * The library leaves a pty open across `exec`, so every later child of its process inherits it. In the server, that
 * would let any agent type into the owner's shell. So each pty gets a small process of its own. The library's `write`
 * spins while the pty is full, so this one retries on a timer.
 */
const hostSource = `
const { writeSync } = require("node:fs");
let pty, timer, isClosed = false, waiting = Buffer.alloc(0);
function write() {
  clearTimeout(timer);
  try {
    while (waiting.length > 0 && !isClosed) waiting = waiting.subarray(writeSync(pty.fd, waiting));
  } catch (error) {
    if (error.code === "EAGAIN") timer = setTimeout(write, 2);
  }
}
process.on("disconnect", () => process.exit());
process.on("message", ({ start, size, text }) => {
  if (start) {
    pty = require(start.library).spawn(start.command, start.args, start.options);
    pty.on("close", () => (isClosed = true));
    pty.onData((data) => process.stdout.write(data) || pty.pause());
    process.stdout.on("drain", () => pty.resume());
    pty.onExit(({ exitCode, signal }) => process.stdout.write("", () => process.exit(signal ? 128 + signal : exitCode)));
  } else if (isClosed) return;
  else if (size) pty.resize(size.cols, size.rows);
  else {
    // Ctrl-C must get past a paste that nothing reads.
    if (text === "\\x03") waiting = Buffer.alloc(0);
    if (waiting.length < ${limits.shellInputBytes}) waiting = Buffer.concat([waiting, Buffer.from(text)]);
    write();
  }
});`;

export interface Pty {
  /** Gives the exit code, or null after a signal, once the program and all that it started are gone. */
  ended: Promise<number | null>;
  write(text: string): void;
  resize(size: ShellSize): void;
  kill(): void;
}

export function openPty(launch: Launch, size: ShellSize, onOutput: (text: string, source: Readable) => void): Pty {
  const { command, args, cwd, env } = launch;
  const library = createRequire(import.meta.url).resolve("@lydell/node-pty");
  // The host is outside the sandbox, so no option may make it load a file of the project.
  const host = spawn(process.execPath, ["-e", hostSource], {
    cwd: "/",
    env: { ...env, NODE_OPTIONS: undefined },
    detached: true,
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
  launch.adopt(host);
  // A message that cannot be sent is for a host that has ended, which `ended` tells.
  const send = (message: object): void => void host.send?.(message, () => {});
  for (const stream of [host.stdout, host.stderr])
    stream?.setEncoding("utf8").on("data", (text: string) => onOutput(text, stream));
  const options = { ...size, cwd, env: { ...env, COLORTERM: "truecolor" }, name: "xterm-256color" };
  send({ start: { library, command, args, options } });

  const closed = new Promise((resolve) => host.once("close", resolve));
  const exited = new Promise((resolve) => host.on("error", resolve).once("exit", resolve));
  return {
    ended: exited
      .then(launch.end)
      .then(() => closed)
      .then(() => host.exitCode),
    write: (text) => send({ text }),
    resize: (next) => send({ size: next }),
    // The family goes first, since a process that has cleared its environment is found only through its parent.
    kill() {
      const killHost = (): boolean => host.kill("SIGKILL");
      launch.end().then(killHost, killHost);
    },
  };
}
