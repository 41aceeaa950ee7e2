import { limits } from "../../src/chat/limits.ts";
import { deviceKey } from "./device-key.ts";

interface Follower<Event> {
  /** This is called before each connection, so that the path can say where to resume. */
  path: () => string;
  onEvent: (event: Event) => void;
  /** `send` reaches the server for as long as this connection lasts. */
  onOpen?: (send: (message: object) => void) => void;
  onLost?: () => void;
}

/**
 * This follows an event stream, and reconnects, until the returned function is called. It uses a WebSocket because
 * those do not count against the browser's six connections to a host.
 */
export function follow<Event extends { type: string }>({ path, onEvent, onOpen, onLost }: Follower<Event>): () => void {
  const stopped = new AbortController();
  let socket: WebSocket | null = null;
  let timer: number | undefined;
  let failures = 0;

  function after(ms: number, action: () => void): void {
    clearTimeout(timer);
    timer = window.setTimeout(action, ms);
  }

  function connect(): void {
    disconnect();
    socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}${path()}`, `device-key.${deviceKey()}`);
    after(limits.silentStreamMs, lose);
    socket.onclose = lose;
    socket.onopen = () => {
      failures = 0;
      onOpen?.((message) => socket?.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message)));
    };
    socket.onmessage = ({ data }) => {
      after(limits.silentStreamMs, lose);
      const event = JSON.parse(data) as Event;
      if (event.type !== "ping") onEvent(event);
    };
  }

  function disconnect(): void {
    clearTimeout(timer);
    if (!socket) return;
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    socket = null;
  }

  function lose(): void {
    disconnect();
    after(Math.min(limits.firstReconnectMs * 2 ** failures++, limits.longestReconnectMs), connect);
    onLost?.();
  }

  const { signal } = stopped;
  // A socket from before a change of network can look open for minutes.
  addEventListener("online", connect, { signal });
  addEventListener("offline", lose, { signal });
  document.addEventListener("visibilitychange", () => !document.hidden && !socket && connect(), { signal });
  connect();
  return () => {
    stopped.abort();
    disconnect();
  };
}
