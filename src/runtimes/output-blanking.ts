import type { NewEntry } from "../chat/entry.ts";
import { type Keys, StreamBlanker } from "../text/keys.ts";
import { labelsOfKeys } from "../text/placeholders.ts";
import type { Runtime, SessionEvent } from "./runtime.ts";

type Emit = (event: SessionEvent) => void;
type Delta = Extract<SessionEvent, { type: "delta" }>;

/** Takes our keys out of all that a session emits, but for its native records, which the provider's cache needs whole. */
export function withBlankedOutput(runtime: Runtime, keys: Keys): Runtime {
  return {
    ...runtime,
    open({ engine, ...start }) {
      const emit = blanking(keys, (event) => engine.emit(event));
      return runtime.open({ ...start, engine: { ...engine, emit } });
    },
    complete: async (request) => keys.blankAll(await runtime.complete(request)),
  };
}

function blanking(keys: Keys, emit: Emit): Emit {
  const streams = new Map<string, { last: Delta; blanker: StreamBlanker }>();

  function flush(isOver: (held: string, last: Delta) => boolean): void {
    for (const { last, blanker } of streams.values())
      if (blanker.held && isOver(blanker.held, last)) emit({ ...last, text: blanker.flush() });
  }

  return (event) => {
    if (event.type === "delta") {
      const blanker = streams.get(event.block)?.blanker ?? new StreamBlanker(keys);
      streams.set(event.block, { last: event, blanker });
      const text = blanker.add(event.text);
      if (text) emit({ ...event, text });
    } else if (event.type === "records") {
      const blocks = event.entries.flatMap(({ message }) => (message?.role === "assistant" ? message.blocks : []));
      // A record may come while the next block streams, whose end must stay held.
      flush((held, { kind }) => blocks.some((block) => block.type === kind && block.text.endsWith(held)));
      emit({ ...event, entries: event.entries.map((entry) => withoutKeys(entry, keys)) });
    } else {
      if (event.type === "ended" || event.type === "exited") {
        flush(() => true);
        streams.clear();
      }
      emit(keys.blankAll(event));
    }
  };
}

function withoutKeys(entry: NewEntry, keys: Keys): NewEntry {
  const message = keys.blankAll(entry.message);
  if (!message || message === entry.message) return entry;
  return { ...entry, message: { ...message, keyLabels: labelsOfKeys(keys, entry.message) } };
}
