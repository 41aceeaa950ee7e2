import { Brain, ClipboardList, FilePen, Shield, ShieldOff } from "lucide-react";
import type { ReactNode } from "react";
import type { Chat, Thinking } from "../../src/chat/chat.ts";
import { useProject } from "../api/queries.ts";
import { changeChat } from "../chats/actions.ts";
import { permissionChoices } from "../projects/permissions.ts";
import { Button } from "../ui/button.tsx";
import { AfterPicking } from "../ui/focus-return.ts";
import { type Choice, Menu, MenuChoices } from "../ui/menu.tsx";
import { focusComposer } from "./focus.ts";
import { ModelPicker } from "./model-picker.tsx";

const thinkingChoices: Choice<Thinking>[] = [
  { value: "default", label: "Default" },
  { value: "off", label: "Off" },
  { value: "low", label: "Low" },
  { value: "medium", label: "Medium" },
  { value: "high", label: "High" },
];

const permissionIcons = { ask: Shield, acceptEdits: FilePen, plan: ClipboardList, allow: ShieldOff };

export function TurnSettings({ chat }: { chat: Chat }): ReactNode {
  const project = useProject(chat.projectId);
  const permissions = chat.permissions ?? project?.permissions ?? "ask";
  const permissionsLabel = permissionChoices.find(({ value }) => value === permissions)?.label;
  const thinkingLabel = thinkingChoices.find(({ value }) => value === chat.thinking)?.label;
  const PermissionIcon = permissionIcons[permissions];
  return (
    <AfterPicking value={focusComposer}>
      <div className="flex min-w-0 flex-wrap items-center">
        <ModelPicker chat={chat} />
        <Menu
          trigger={
            <Button look="quiet" aria-label={`Thinking: ${thinkingLabel}`} title="Thinking level">
              <Brain /> {chat.thinking !== "default" && thinkingLabel}
            </Button>
          }
        >
          <MenuChoices
            title="Thinking"
            choices={thinkingChoices}
            value={chat.thinking}
            onChange={(thinking) => changeChat(chat, { thinking })}
          />
        </Menu>
        <Menu
          trigger={
            <Button look="quiet" aria-label={`Permissions: ${permissionsLabel}`} title="Permission mode">
              <PermissionIcon className={permissions === "allow" ? "text-warn" : undefined} /> {permissionsLabel}
            </Button>
          }
        >
          <MenuChoices
            title="Permissions"
            choices={permissionChoices}
            value={permissions}
            onChange={(chosen) => changeChat(chat, { permissions: chosen })}
          />
        </Menu>
      </div>
    </AfterPicking>
  );
}
