import { ArrowDown, ArrowLeft, ArrowRight, ArrowUp } from "lucide-react";
import type { MouseEvent, ReactNode } from "react";
import { Button, IconButton } from "../ui/button.tsx";
import type { Screen } from "./screen.ts";

const arrows = [
  ["Left", ArrowLeft, "D"],
  ["Up", ArrowUp, "A"],
  ["Down", ArrowDown, "B"],
  ["Right", ArrowRight, "C"],
] as const;

/** A key that took the focus would close the phone's keyboard. */
const key = { className: "flex-1", onMouseDown: (event: MouseEvent) => event.preventDefault() };

/** The keys that a phone's keyboard lacks. */
export function KeyBar({ screen, isCtrlHeld }: { screen: Screen; isCtrlHeld: boolean }): ReactNode {
  function toggleCtrl(): void {
    screen.holdCtrl(!isCtrlHeld);
    screen.focus();
  }
  return (
    <fieldset aria-label="Keys" className="hidden shrink-0 gap-1 border-t bg-panel p-1.5 pointer-coarse:flex">
      <Button {...key} onClick={() => screen.press("\x1b")}>
        Esc
      </Button>
      <Button {...key} onClick={() => screen.press("\t")}>
        Tab
      </Button>
      <Button {...key} look={isCtrlHeld ? "primary" : "outline"} aria-pressed={isCtrlHeld} onClick={toggleCtrl}>
        Ctrl
      </Button>
      {arrows.map(([label, icon, letter]) => (
        <IconButton
          {...key}
          key={label}
          look="outline"
          icon={icon}
          label={label}
          onClick={() => screen.pressArrow(letter)}
        />
      ))}
    </fieldset>
  );
}
