import { useMutation } from "@tanstack/react-query";
import { MessageSquareQuote, Power } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { accepted } from "../../src/server/client.ts";
import { fenced } from "../../src/text/fenced.ts";
import { withoutMentions } from "../../src/text/quoting.ts";
import { api, unwrap } from "../api/client.ts";
import { addToDraft } from "../composer/draft.ts";
import { showChat } from "../panel/show-chat.ts";
import { Button, IconButton } from "../ui/button.tsx";
import { isTouchScreen } from "../ui/keys.ts";
import { ErrorNotice } from "../ui/notice.tsx";
import { showError } from "../ui/toasts.tsx";
import { KeyBar } from "./key-bar.tsx";
import { type Connection, FONT, Screen } from "./screen.ts";

const route = api.chats[":id"].shell;

export default function ShellTab({ chat: { id } }: { chat: Chat }): ReactNode {
  const element = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<Screen>();
  const [connection, onConnection] = useState<Connection>({ kind: "connecting" });
  const [hasSelection, onSelection] = useState(false);
  const [isCtrlHeld, onCtrl] = useState(false);
  const {
    mutate: open,
    data: shell,
    error,
  } = useMutation({
    async mutationFn(on: Screen) {
      onConnection({ kind: "connecting" });
      if (!isTouchScreen()) on.focus();
      const opened = await unwrap(route.$put({ param: { id }, json: on.fittingSize }));
      on.connect(id);
      return opened;
    },
  });

  useEffect(() => {
    let made: Screen | undefined;
    let isMounted = true;
    // xterm measures its font once, so that has to be there first.
    void Promise.allSettled([document.fonts.load(`1em ${FONT}`)]).then(() => {
      if (!isMounted || !element.current) return;
      made = new Screen(element.current, { onConnection, onSelection, onCtrl });
      setScreen(made);
      open(made);
    });
    return () => {
      isMounted = false;
      made?.dispose();
    };
  }, [open]);

  function quote(): void {
    const text = screen?.text();
    if (!text) return;
    showChat(id);
    addToDraft(id, { text: withoutMentions(`From my terminal:\n${fenced(text, "console")}\n`), files: [] });
  }
  const reopen = (): void => screen && open(screen);
  return (
    <>
      <div className="flex shrink-0 items-center gap-1 border-b py-1 pr-1.5 pl-3 md:pr-2">
        {shell?.isSandboxed && <span className="mr-1 rounded bg-fill px-1.5 text-xs">Sandbox</span>}
        <p dir="rtl" title={shell?.folder} className="min-w-0 flex-1 truncate text-left font-mono text-xs text-muted">
          <bdi>{shell?.folder}</bdi>
        </p>
        <Button look={hasSelection ? "primary" : "quiet"} title="Put it into your message to the agent" onClick={quote}>
          <MessageSquareQuote /> {hasSelection ? "Quote selection" : "Quote screen"}
        </Button>
        <IconButton
          icon={Power}
          label="End the shell"
          disabled={connection.kind !== "open"}
          onClick={() => accepted(route.$delete({ param: { id } })).catch(showError)}
        />
      </div>
      {error && (
        <div className="p-3">
          <ErrorNotice error={error} retry={reopen} />
        </div>
      )}
      <div className="min-h-0 flex-1 overflow-hidden pt-2 pb-1 pl-3">
        <div ref={element} className="isolate size-full overflow-hidden [&_.xterm-viewport]:bg-transparent!" />
      </div>
      {(connection.kind === "ended" || connection.kind === "lost") && (
        <div className="flex min-h-11 shrink-0 items-center gap-2 border-t bg-panel px-3 py-1.5">
          <p role="status" className="min-w-0 flex-1">
            {connection.kind === "ended" ? connection.cause : "Reconnecting. Until then, what you type is not sent."}
          </p>
          {connection.kind === "ended" && <Button onClick={reopen}>Start a new shell</Button>}
        </div>
      )}
      {screen && connection.kind !== "ended" && <KeyBar screen={screen} isCtrlHeld={isCtrlHeld} />}
    </>
  );
}
