import { create } from "zustand";
import { keysUnder, load, save } from "../app/storage.ts";

const PREFIX = "unsaved:";
/** The storage holds the input. This only tells React which of it changed. */
const useRevisions = create<Record<string, number>>(() => ({}));

addEventListener("storage", ({ key }) => key?.startsWith(PREFIX) && noteChange(key));

/** `forget` does nothing if more has been typed since the render that returned it. */
export type Unsaved<Value> = [value: Value, change: (value: Value) => void, forget: () => void];

interface UnsavedOptions {
  /** Private input may hold a secret, such as a webhook's URL, so it lasts only until the tab closes. */
  isPrivate?: boolean;
}

/**
 * This state outlives its component and a reload, so it must never hold a password or a token. `name` must be unique to
 * the form, as in `rename:<chat id>`.
 */
export function useUnsaved<Value>(name: string, initial: Value, { isPrivate }: UnsavedOptions = {}): Unsaved<Value> {
  const key = PREFIX + name;
  const storage = isPrivate ? sessionStorage : localStorage;
  useRevisions((revisions) => revisions[key]);
  const read = (): Value => (load<{ value: Value }>(key, storage) ?? { value: initial }).value;
  const value = read();

  function change(next: Value): void {
    save(key, isSame(next, initial) ? undefined : { value: next }, storage);
    noteChange(key);
  }

  function forget(): void {
    if (isSame(read(), value)) change(initial);
  }

  return [value, change, forget];
}

/** Text that is not yet a valid value, such as "abc" for a number, is kept by its field's name. */
export interface Unreadable {
  texts: Record<string, string | undefined>;
  keep: (name: string, text: string | undefined) => void;
}

export interface Edits<Values> {
  /** These are the saved values with the changes applied. */
  shown: Values;
  /** Only these are sent, so a value that was set elsewhere meanwhile is not overwritten. */
  changes: Partial<Values>;
  isChanged: boolean;
  change: (more: Partial<Values>) => void;
  unreadable: Unreadable;
  /** The caller calls this once the changes are saved. */
  forget: () => void;
}

export function useEdits<Values extends object>(name: string, saved: Values, options?: UnsavedOptions): Edits<Values> {
  const [kept, keep, forget] = useUnsaved<Partial<Values>>(name, {}, options);
  const [texts, keepTexts, forgetTexts] = useUnsaved<Unreadable["texts"]>(`${name}:unreadable`, {}, options);
  const differing = (values: Partial<Values>): Partial<Values> =>
    Object.fromEntries(
      Object.entries(values).filter(([key, value]) => !isSame(value, saved[key as keyof Values])),
    ) as Partial<Values>;
  const changes = differing(kept);
  return {
    shown: { ...saved, ...changes },
    changes,
    isChanged: Object.keys({ ...changes, ...texts }).length > 0,
    change: (more) => keep(differing({ ...changes, ...more })),
    unreadable: { texts, keep: (field, text) => keepTexts({ ...texts, [field]: text }) },
    forget() {
      forget();
      forgetTexts();
    },
  };
}

/** This lets an editor that was left open reopen. */
export function hasUnsaved(name: string): boolean {
  return [localStorage, sessionStorage].some((storage) => load(PREFIX + name, storage) !== undefined);
}

/** Private input is left out. */
export function unsavedUnder<Value>(nameStart: string): [name: string, value: Value][] {
  return keysUnder(PREFIX + nameStart).flatMap((key) => {
    const kept = load<{ value: Value }>(key);
    return kept ? [[key.slice(PREFIX.length), kept.value]] : [];
  });
}

/** Without a prefix, this forgets the input of every form. */
export function forgetUnsaved(nameStart = ""): void {
  for (const storage of [localStorage, sessionStorage]) {
    for (const key of keysUnder(PREFIX + nameStart, storage)) {
      save(key, undefined, storage);
      noteChange(key);
    }
  }
}

function isSame(one: unknown, other: unknown): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

function noteChange(key: string): void {
  useRevisions.setState((revisions) => ({ [key]: (revisions[key] ?? 0) + 1 }));
}
