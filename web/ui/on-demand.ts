import { useEffect } from "react";
import { create } from "zustand";
import { showError } from "./toasts.tsx";

const SIGNS_OF_USE = ["pointermove", "pointerdown", "keydown", "input"];

/**
 * This makes a hook for code that a first paint does not need, but that must then take the keyboard at once. The code
 * is fetched at the first sign of a user, and keys that are pressed while it is awaited reach it afterwards.
 */
export function onDemand<Module>(
  load: () => Promise<Module>,
): (isWanted: boolean, giveUp?: () => void) => Module | undefined {
  const useLoaded = create<{ module?: Module }>(() => ({}));
  const fetchModule = (): Promise<void> => load().then((module) => useLoaded.setState({ module }));

  const idle = new AbortController();
  const fetchAhead = (): void => {
    idle.abort();
    // A failure is reported once the code is wanted.
    fetchModule().catch(() => {});
  };
  for (const sign of SIGNS_OF_USE) addEventListener(sign, fetchAhead, { capture: true, signal: idle.signal });

  // biome-ignore lint/correctness/noComponentHookFactories: each hook is made once, as its module loads.
  return function useModule(isWanted, giveUp) {
    // biome-ignore lint/correctness/useExhaustiveDependencies: one wish starts one wait.
    useEffect(() => {
      if (!isWanted || useLoaded.getState().module) return;
      const arrival = fetchModule().catch((error) => {
        showError(error);
        giveUp?.();
      });
      void holdKeysUntil(arrival);
    }, [isWanted]);
    return useLoaded(({ module }) => (isWanted ? module : undefined));
  };
}

async function holdKeysUntil(arrival: Promise<void>): Promise<void> {
  const held: KeyboardEvent[] = [];
  const hold = (event: KeyboardEvent): void => {
    // The browser's own shortcuts and Tab cannot be pressed again by a script.
    if (!event.isTrusted || event.ctrlKey || event.metaKey || event.key === "Tab") return;
    event.preventDefault();
    event.stopImmediatePropagation();
    held.push(event);
  };
  addEventListener("keydown", hold, { capture: true });
  await arrival;
  await new Promise(requestAnimationFrame);
  do {
    // What one key does to the focus must be done before the next.
    await new Promise((resolve) => setTimeout(resolve));
    const event = held.shift();
    if (event) pressAgain(event);
  } while (held.length > 0);
  removeEventListener("keydown", hold, { capture: true });
}

function pressAgain(event: KeyboardEvent): void {
  if (!document.activeElement?.dispatchEvent(new KeyboardEvent("keydown", event))) return;
  if (event.key === "Backspace") document.execCommand("delete");
  else if ([...event.key].length === 1) document.execCommand("insertText", false, event.key);
}
