import "@xterm/xterm/css/xterm.css";
import { FitAddon } from "@xterm/addon-fit";
import { type ITheme, Terminal } from "@xterm/xterm";
import { limits } from "../../src/chat/limits.ts";
import type { ShellEvent, ShellInput, ShellSize } from "../../src/chat/shell.ts";
import { follow } from "../api/socket.ts";

export const FONT = '"JetBrains Mono Variable", ui-monospace, monospace';

/** JSON takes up to six bytes for a character. */
const pieces = new RegExp(`.{1,${Math.floor(limits.socketMessageBytes / 8)}}`, "gsu");

export type Connection = { kind: "connecting" | "open" | "lost" } | { kind: "ended"; cause: string };

interface Listener {
  onConnection(connection: Connection): void;
  onSelection(hasSelection: boolean): void;
  onCtrl(isHeld: boolean): void;
}

/** Draws a chat's shell with xterm, and sends it what is typed. The device that is in use sets the size. */
export class Screen {
  private readonly xterm = new Terminal({
    fontFamily: FONT,
    fontSize: 12.5,
    scrollback: 5000,
    minimumContrastRatio: 4.5,
  });
  private readonly fit = new FitAddon();
  private readonly disposed = new AbortController();
  private disconnect = (): void => {};
  private send: (input: ShellInput) => void = () => {};
  /** What is typed before a new shell first answers is kept for it. */
  private typedAhead: string | null = "";
  private replays = 0;
  private isCtrlHeld = false;

  constructor(
    private readonly element: HTMLElement,
    private readonly listener: Listener,
  ) {
    const { xterm } = this;
    const { signal } = this.disposed;
    xterm.loadAddon(this.fit);
    xterm.open(element);
    xterm.onData((text) => this.type(text));
    xterm.onKey(() => this.takeSize());
    xterm.onSelectionChange(() => listener.onSelection(xterm.hasSelection()));
    xterm.attachCustomKeyEventHandler((event) => !this.isForBrowser(event));
    xterm.textarea?.addEventListener("focus", () => this.takeSize());
    // The page's shortcuts and Escape belong to the shell while it has the focus.
    element.addEventListener("keydown", (event) => event.stopPropagation(), { signal });

    const paint = (): void => {
      xterm.options.theme = themeOf(element);
    };
    const [resizes, themes] = [new ResizeObserver(() => this.takeSize()), new MutationObserver(paint)];
    resizes.observe(element);
    themes.observe(document.documentElement, { attributeFilter: ["data-theme"] });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint, { signal });
    signal.addEventListener("abort", () => [resizes.disconnect(), themes.disconnect()]);
    paint();
  }

  get fittingSize(): ShellSize {
    const { cols, rows } = this.fit.proposeDimensions() ?? this.xterm;
    return { cols: Math.min(cols || 80, limits.shellCells), rows: Math.min(rows || 24, limits.shellCells) };
  }

  connect(chatId: string): void {
    if (this.disposed.signal.aborted) return;
    this.disconnect();
    this.disconnect = follow<ShellEvent>({
      path: () => `/api/chats/${chatId}/shell`,
      onEvent: (event) => this.handle(event),
      onOpen: (send) => {
        this.send = send;
        this.listener.onConnection({ kind: "open" });
      },
      onLost: () => this.listener.onConnection({ kind: "lost" }),
    });
  }

  /** Returns the selection or, since a finger cannot select, what is on the screen. */
  text(): string {
    if (this.xterm.hasSelection()) return this.xterm.getSelection().trimEnd();
    const { active } = this.xterm.buffer;
    const rows = Array.from({ length: this.xterm.rows }, (_, row) => active.getLine(active.viewportY + row));
    return rows
      .map((line) => `${line?.isWrapped ? "" : "\n"}${line?.translateToString(true) ?? ""}`)
      .join("")
      .trim();
  }

  focus(): void {
    this.xterm.focus();
  }

  press(text: string): void {
    this.xterm.input(text);
  }

  /** A full-screen program asks for other codes than a prompt does. */
  pressArrow(letter: string): void {
    const start = this.isCtrlHeld ? "[1;5" : this.xterm.modes.applicationCursorKeysMode ? "O" : "[";
    this.holdCtrl(false);
    this.press(`\x1b${start}${letter}`);
  }

  /** Ctrl applies to the next key that is typed. */
  holdCtrl(isHeld: boolean): void {
    this.isCtrlHeld = isHeld;
    this.listener.onCtrl(isHeld);
  }

  dispose(): void {
    this.disposed.abort();
    this.disconnect();
    this.xterm.dispose();
  }

  private handle(event: ShellEvent): void {
    const { xterm } = this;
    if (event.type === "ended") {
      this.disconnect();
      this.listener.onConnection({ kind: "ended", cause: event.cause });
    } else if (event.type === "size") xterm.write("", () => xterm.resize(event.cols, event.rows));
    else {
      const { text, isReplay, end } = event;
      const { typedAhead } = this;
      this.typedAhead = null;
      if (typedAhead) this.type(typedAhead);
      if (isReplay) this.replays++;
      xterm.write(isReplay ? `\x1bc${text}` : text, () => {
        this.send({ type: "drawn", end });
        if (isReplay && --this.replays === 0 && document.hasFocus()) this.takeSize();
      });
    }
  }

  private type(typed: string): void {
    // A replay repeats the questions that programs once asked of the screen, and no one waits for their answers.
    if (this.replays > 0 && typed.length > 1 && typed.startsWith("\x1b")) return;
    if (this.typedAhead !== null) {
      this.typedAhead += typed;
      return;
    }
    const isControl = this.isCtrlHeld && /^[ @-_a-z]$/.test(typed);
    if (this.isCtrlHeld && typed.length === 1) this.holdCtrl(false);
    const text = isControl ? String.fromCharCode(typed.charCodeAt(0) & 31) : typed;
    for (const piece of text.match(pieces) ?? []) this.send({ type: "input", text: piece });
  }

  private takeSize(): void {
    const { cols, rows } = this.fittingSize;
    const differs = cols !== this.xterm.cols || rows !== this.xterm.rows;
    if (differs && this.element.clientHeight > 0) this.send({ type: "size", cols, rows });
  }

  /** Ctrl-C copies a selection, and Shift-Tab leads out of the shell. */
  private isForBrowser({ key, ctrlKey, shiftKey }: KeyboardEvent): boolean {
    return (key === "Tab" && shiftKey) || (ctrlKey && key === "c" && this.xterm.hasSelection());
  }
}

/** xterm cannot read `light-dark()`, so the browser works each colour out. */
function themeOf(element: HTMLElement): ITheme {
  const colourOf = (name: string): string => {
    element.style.color = `var(--${name})`;
    return getComputedStyle(element).color;
  };
  const [ink, canvas, accent] = [colourOf("color-ink"), colourOf("color-canvas"), colourOf("color-accent")];
  const [red, green, yellow] = [colourOf("color-bad"), colourOf("color-good"), colourOf("color-warn")];
  const [blue, magenta] = [colourOf("shiki-token-function"), colourOf("shiki-token-keyword")];
  return {
    foreground: ink,
    background: canvas,
    cursor: accent,
    cursorAccent: canvas,
    red,
    green,
    yellow,
    blue,
    magenta,
    cyan: accent,
    brightBlack: colourOf("color-muted"),
    brightRed: red,
    brightGreen: green,
    brightYellow: yellow,
    brightBlue: blue,
    brightMagenta: magenta,
    brightCyan: accent,
    selectionBackground: accent.replace("rgb(", "rgba(").replace(")", ", 0.3)"),
  };
}
