import { useEffectEvent, useLayoutEffect } from "react";
import { flushSync } from "react-dom";
import { tinykeys } from "tinykeys";
import { navigate } from "wouter/use-browser-location";
import { closeOverlay, showOverlay, useOverlay } from "../app/overlay.ts";
import { startChat } from "../chats/actions.ts";
import { focusComposer } from "../composer/focus.ts";
import { places } from "./places.ts";

interface Shortcut {
  /** The keys use the syntax of tinykeys. */
  keys: string;
  /** This replaces keys that are hard to read in that syntax. */
  shownAs?: string;
  label: string;
  run: (projectId: string | undefined) => void;
}

export const shortcuts: Shortcut[] = [
  { keys: "$mod+K", label: "Open the command palette", run: togglePalette },
  { keys: "$mod+Shift+O", label: "New chat", run: (id) => (id ? startChat(id) : navigate("/projects/new")) },
  { keys: "Alt+ArrowDown", shownAs: "Alt+↓", label: "Next chat", run: () => stepThroughChats(1) },
  { keys: "Alt+ArrowUp", shownAs: "Alt+↑", label: "Previous chat", run: () => stepThroughChats(-1) },
  { keys: "$mod+.", label: "Go to the agent’s request", run: onPage(focusRequest) },
  { keys: "$mod+/", label: "Show these shortcuts", run: () => showOverlay({ kind: "shortcuts" }) },
  { keys: "Shift+?", shownAs: "?", label: "Show these shortcuts", run: () => showOverlay({ kind: "shortcuts" }) },
  { keys: "/", label: "Go to the message box", run: onPage(focusComposer) },
  ...places.map(({ keys, label, href }) => ({ keys, label, run: () => navigate(href) })),
];

/** A plain key is only a shortcut while the user is not typing. */
export function worksWhileTyping({ keys }: Shortcut): boolean {
  return /^(\$mod|Alt)\+/.test(keys);
}

export function useShortcuts(projectId: string | undefined): void {
  const run = useEffectEvent((shortcut: Shortcut) => shortcut.run(projectId));
  // The keys are bound once, since binding them again would forget the first key of a pair.
  useLayoutEffect(() => {
    const handlerOf =
      (shortcut: Shortcut) =>
      (event: KeyboardEvent): void => {
        const isTyping =
          event.target instanceof Element && event.target.closest("input, textarea, select, [role=menu]");
        if (isTyping && !worksWhileTyping(shortcut)) return;
        event.preventDefault();
        run(shortcut);
      };
    return tinykeys(window, Object.fromEntries(shortcuts.map((shortcut) => [shortcut.keys, handlerOf(shortcut)])));
  }, []);
}

/** A dialog keeps the focus to itself, so it must be gone before the page can take it. */
function onPage(run: () => void): () => void {
  return () => {
    flushSync(closeOverlay);
    run();
  };
}

function togglePalette(): void {
  if (useOverlay.getState()?.kind === "palette") closeOverlay();
  else showOverlay({ kind: "palette" });
}

/** The order comes from the sidebar's links, so that it matches what the user sees. */
function stepThroughChats(step: 1 | -1): void {
  const links = [...document.querySelectorAll<HTMLAnchorElement>("nav a[href^='/chats/']")];
  const current = links.findIndex((link) => link.ariaCurrent);
  const next = links.at(current < 0 ? Math.min(step, 0) : (current + step) % links.length);
  if (next) navigate(next.pathname);
}

/** The shortcut only moves the focus, so that a stray key press cannot allow a command. */
function focusRequest(): void {
  document.querySelector<HTMLElement>("[data-approval] :is(button, input):not(.card *, .prose *)")?.focus();
}
