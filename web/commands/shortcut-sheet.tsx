import type { ReactNode } from "react";
import { closeOverlay } from "../app/overlay.ts";
import { Dialog } from "../ui/dialog.tsx";
import { modifierName } from "../ui/keys.ts";
import { Section } from "../ui/page.tsx";
import { ScrollBox } from "../ui/scroll-box.tsx";
import { shortcuts, worksWhileTyping } from "./shortcuts.ts";

interface Row {
  keys: string;
  shownAs?: string;
  label: string;
}

const inComposer: Row[] = [
  { keys: "Enter", label: "Send, or queue while a turn runs" },
  { keys: "Shift+Enter", label: "New line" },
  { keys: "$mod+Enter", label: "Steer the running turn" },
  { keys: "Esc", label: "Stop the running turn" },
  { keys: "Tab", label: "Complete a /command or an @file" },
];

export function ShortcutSheet(): ReactNode {
  return (
    <Dialog title="Keyboard shortcuts" onClose={closeOverlay}>
      <ScrollBox className="space-y-4 outline-none">
        <Rows title="Anywhere" rows={shortcuts.filter(worksWhileTyping)} />
        <Rows title="In a chat" rows={[{ keys: "$mod+F", label: "Find in the chat" }]} />
        <Rows title="In the message box" rows={inComposer} />
        <Rows title="While not typing" rows={shortcuts.filter((shortcut) => !worksWhileTyping(shortcut))} />
      </ScrollBox>
    </Dialog>
  );
}

function Rows({ title, rows }: { title: string; rows: Row[] }): ReactNode {
  return (
    <Section title={title}>
      <dl className="space-y-1">
        {rows.map(({ keys, shownAs = keys, label }) => (
          <div key={keys} className="flex items-center justify-between gap-4">
            <dt className="text-muted">{label}</dt>
            <dd>
              <kbd className="rounded border bg-panel px-1.5 py-px font-sans text-xs whitespace-nowrap">
                {shownAs.replace(" ", " then ").replace("$mod", modifierName).replaceAll("+", " ")}
              </kbd>
            </dd>
          </div>
        ))}
      </dl>
    </Section>
  );
}
