type InOrder = <T>(lock: string | undefined, write: () => Promise<T>) => Promise<T>;

/**
 * Runs one program's writes in the order in which it asked for them, but those of different scopes side by side. The
 * database's locks alone would let a later write overtake on another connection, and publish its events first.
 */
export function writeOrder(): InOrder {
  const lastOfScope = new Map<string, Promise<void>>();
  let lastOfAll = Promise.resolve();
  return (lock, write) => {
    const earlier = lock === undefined ? [...lastOfScope.values()] : [lastOfScope.get(lock)];
    const result = Promise.all([lastOfAll, ...earlier]).then(write);
    const forget = (): void => {
      if (lock !== undefined && lastOfScope.get(lock) === ended) lastOfScope.delete(lock);
    };
    const ended = result.then(forget, forget);
    if (lock === undefined) lastOfAll = ended;
    else lastOfScope.set(lock, ended);
    return result;
  };
}
