type InOrder = <T>(chatId: string | undefined, write: () => Promise<T>) => Promise<T>;

/**
 * Runs one program's writes in the order in which it asked for them, but those of different chats side by side. The
 * database's locks alone would let a later write overtake on another connection, and publish its events first.
 */
export function writeOrder(): InOrder {
  const lastOfChat = new Map<string, Promise<void>>();
  let lastOfAll = Promise.resolve();
  return (chatId, write) => {
    const earlier = chatId === undefined ? [...lastOfChat.values()] : [lastOfChat.get(chatId)];
    const result = Promise.all([lastOfAll, ...earlier]).then(write);
    const forget = (): void => {
      if (chatId !== undefined && lastOfChat.get(chatId) === ended) lastOfChat.delete(chatId);
    };
    const ended = result.then(forget, forget);
    if (chatId === undefined) lastOfAll = ended;
    else lastOfChat.set(chatId, ended);
    return result;
  };
}
