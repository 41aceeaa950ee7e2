import { create } from "zustand";
import { keysUnder, load, save } from "../app/storage.ts";

const PREFIX = "unsaved:";
/** The storage holds the input. This only tells React which of it changed. */
const useRevisions = create<Record<string, number>>(() => ({}));

addEventListener("storage", ({ key }) => key?.startsWith(PREFIX) && noteChange(key));

/** The input, a function that changes it, and one that forgets it unless more has been typed since that render. */
export type Unsaved<Value> = [value: Value, change: (value: Value) => void, forget: () => void];

interface UnsavedOptions {
  /** For text that may hold a key, such as a webhook's URL. It is then gone once the browser's tab closes. */
  isPrivate?: boolean;
}

/**
 * State for what the user has typed and not yet saved. It outlives its component and a reload.
 * `name` tells the form from every other, as in `rename:<chat id>`. Never use it for a password or a token.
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

/** Text that stands in a field and is no value yet, such as "abc" for a number, by the field's name. */
export interface Unreadable {
  texts: Record<string, string | undefined>;
  keep: (name: string, text: string | undefined) => void;
}

export interface Edits<Values> {
  /** The saved values, with the changes laid over them. */
  shown: Values;
  /** Only these are sent, so a value that was set elsewhere meanwhile is not overwritten. */
  changes: Partial<Values>;
  isChanged: boolean;
  change: (more: Partial<Values>) => void;
  unreadable: Unreadable;
  /** For once the changes are saved. */
  forget: () => void;
}

/** Unsaved changes to values that the server holds. */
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

/** Lets an editor that was left open come back open. */
export function hasUnsaved(name: string): boolean {
  return [localStorage, sessionStorage].some((storage) => load(PREFIX + name, storage) !== undefined);
}

/** The input of every form whose name starts so, with that name. Private input is left out. */
export function unsavedUnder<Value>(nameStart: string): [name: string, value: Value][] {
  return keysUnder(PREFIX + nameStart).flatMap((key) => {
    const kept = load<{ value: Value }>(key);
    return kept ? [[key.slice(PREFIX.length), kept.value]] : [];
  });
}

/** Forgets the input of every form whose name starts so, and by default that of all. */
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
