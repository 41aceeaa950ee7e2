import type { NewEntry } from "../chat/entry.ts";
import { type Keys, StreamRedactor } from "../text/keys.ts";
import { labelsOfKeys } from "../text/placeholders.ts";
import type { Runtime, SessionEvent } from "./runtime.ts";

type Emit = (event: SessionEvent) => void;
type Delta = Extract<SessionEvent, { type: "delta" }>;

/** Takes our keys out of all that a session emits, but for its native records, which the provider's cache needs whole. */
export function withRedactedOutput(runtime: Runtime, keys: Keys): Runtime {
  return {
    ...runtime,
    open({ engine, ...start }) {
      const emit = redacting(keys, (event) => engine.emit(event));
      return runtime.open({ ...start, engine: { ...engine, emit } });
    },
    complete: async (request) => keys.redactAll(await runtime.complete(request)),
  };
}

function redacting(keys: Keys, emit: Emit): Emit {
  const streams = new Map<string, { last: Delta; redactor: StreamRedactor }>();

  function flush(isOver: (held: string, last: Delta) => boolean): void {
    for (const { last, redactor } of streams.values())
      if (redactor.held && isOver(redactor.held, last)) emit({ ...last, text: redactor.flush() });
  }

  return (event) => {
    if (event.type === "delta") {
      const redactor = streams.get(event.block)?.redactor ?? new StreamRedactor(keys);
      streams.set(event.block, { last: event, redactor });
      const text = redactor.add(event.text);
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
      emit(keys.redactAll(event));
    }
  };
}

function withoutKeys(entry: NewEntry, keys: Keys): NewEntry {
  const message = keys.redactAll(entry.message);
  if (!message || message === entry.message) return entry;
  return { ...entry, message: { ...message, keyLabels: labelsOfKeys(keys, entry.message) } };
}
