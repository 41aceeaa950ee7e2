import type { Permissions } from "../../src/chat/project.ts";
import type { Choice } from "../ui/menu.tsx";

export const permissionChoices: Choice<Permissions>[] = [
  { value: "ask", label: "Ask", hint: "Asks before a tool changes anything." },
  { value: "acceptEdits", label: "Accept edits", hint: "Edits files in the folder freely, and asks about the rest." },
  { value: "plan", label: "Plan", hint: "Only reads until you approve its plan." },
  { value: "allow", label: "Allow", hint: "Never asks. It can run any command as you." },
];
