import deferred from "p-defer";
import type { TurnEvent } from "./turn-events.ts";

/**
 * Work that has begun. Iterate over it for what happens, await `result` for how it ends, or both. Every loop gets all
 * events from the first, and leaving one stops nothing: that is what a signal is for.
 */
export interface TurnStream<Result, Event = TurnEvent> extends AsyncIterable<Event> {
  /** Rejects, as does a loop, only if the work was refused or never began. A turn that fails is a result. */
  result: Promise<Result>;
}

export type Emit = (event: TurnEvent) => void;

export function streamOf<Result, Event = TurnEvent>(
  work: (emit: (event: Event) => void) => Promise<Result>,
): TurnStream<Result, Event> {
  const events: Event[] = [];
  let news = deferred<void>();
  let isOver = false;
  const wakeReaders = (): void => {
    news.resolve();
    news = deferred<void>();
  };
  const end = (): void => {
    isOver = true;
    wakeReaders();
  };
  const result = work((event) => {
    events.push(event);
    wakeReaders();
  });
  result.then(end, end);

  return {
    result,
    async *[Symbol.asyncIterator]() {
      for (let next = 0; !isOver || next < events.length; ) {
        const event = events[next];
        if (event) {
          next++;
          yield event;
        } else await news.promise;
      }
      await result;
    },
  };
}
