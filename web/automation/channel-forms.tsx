import { type ReactNode, useState } from "react";
import type { Channel, NotificationKind } from "../../src/chat/notification.ts";
import { api, unwrap } from "../api/client.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Checkbox, Field, Form, Select, SubmitButton } from "../ui/form.tsx";
import type { Choice } from "../ui/menu.tsx";
import { useUnsaved } from "../ui/unsaved.ts";
import { NewSecret } from "./secret.tsx";

export const formats: Choice<Channel["format"]>[] = [
  { value: "ntfy", label: "ntfy", hint: "The topic’s URL, as in https://ntfy.sh/TOPIC." },
  { value: "slack", label: "Slack", hint: "The URL of an incoming webhook." },
  { value: "json", label: "Signed JSON", hint: "For a receiver of your own." },
];

const kindLabels: Record<NotificationKind, string> = {
  turn_ended: "A turn ends",
  turn_failed: "A turn fails",
  approval: "An approval is needed",
  trigger_paused: "A trigger pauses itself",
  budget: "A budget is near",
};
const allKinds = Object.keys(kindLabels) as NotificationKind[];

export function describeKinds(kinds: NotificationKind[]): string {
  if (kinds.length === allKinds.length) return "Gets everything";
  return `Only when ${kinds.map((kind) => kindLabels[kind].toLowerCase()).join(", or ")}`;
}

type Settings = Pick<Channel, "name" | "kinds">;

const blankWebhook: Settings & { url: string; format: Channel["format"] } = {
  url: "",
  format: "ntfy",
  name: "",
  kinds: allKinds,
};

export function WebhookForm({ onAdded }: { onAdded: () => unknown }): ReactNode {
  const [webhook, change, forget] = useUnsaved("new-channel", blankWebhook, { isPrivate: true });
  const [secret, setSecret] = useState<string>();
  async function add(): Promise<void> {
    const added = await unwrap(api.channels.$post({ json: { ...webhook, name: webhook.name.trim() || undefined } }));
    setSecret(added.secret);
    forget();
    await onAdded();
  }
  return (
    <Form className="space-y-4" submit={add}>
      <div className="grid gap-4 sm:grid-cols-2">
        <Select
          label="Format"
          choices={formats}
          value={webhook.format}
          onChange={(format) => change({ ...webhook, format })}
        />
        <Field label="URL" name="url">
          {(field) => (
            <input
              {...field}
              required
              type="url"
              value={webhook.url}
              onChange={({ target }) => change({ ...webhook, url: target.value })}
            />
          )}
        </Field>
      </div>
      <SettingsFields value={webhook} whenUnnamed="Its host" onChange={change} />
      {secret && <NewSecret secret={secret} />}
      <SubmitButton disabled={webhook.kinds.length === 0}>Add the webhook</SubmitButton>
    </Form>
  );
}

interface ChannelDialogProps {
  channel: Channel;
  onSaved: () => unknown;
  onClose: () => void;
}

export function ChannelDialog({ channel: { id, name, kinds }, onSaved, onClose }: ChannelDialogProps): ReactNode {
  const [json, change, forget] = useUnsaved<Settings>(`channel:${id}`, { name, kinds });
  async function save(): Promise<void> {
    await unwrap(api.channels[":id"].$patch({ param: { id }, json }));
    await onSaved();
    forget();
    onClose();
  }
  return (
    <Dialog title="Edit the channel" onClose={onClose}>
      <Form className="space-y-4" submit={save}>
        <SettingsFields value={json} onChange={change} />
        <SubmitButton look="primary" disabled={json.kinds.length === 0}>
          Save
        </SubmitButton>
      </Form>
    </Dialog>
  );
}

interface SettingsFieldsProps<Value> {
  value: Value;
  whenUnnamed?: string;
  onChange: (value: Value) => void;
}

function SettingsFields<Value extends Settings>({
  value,
  whenUnnamed,
  onChange,
}: SettingsFieldsProps<Value>): ReactNode {
  const { name, kinds } = value;
  const toggle = (kind: NotificationKind, isOn: boolean): void =>
    onChange({ ...value, kinds: allKinds.filter((each) => (each === kind ? isOn : kinds.includes(each))) });
  return (
    <>
      <Field label="Name" name="name">
        {(field) => (
          <input
            {...field}
            placeholder={whenUnnamed}
            value={name}
            onChange={({ target }) => onChange({ ...value, name: target.value })}
          />
        )}
      </Field>
      <div className="grid gap-2 sm:grid-cols-2">
        {allKinds.map((kind) => (
          <Checkbox
            key={kind}
            label={kindLabels[kind]}
            hint=""
            checked={kinds.includes(kind)}
            onChange={(isOn) => toggle(kind, isOn)}
          />
        ))}
      </div>
      {kinds.length === 0 && <p className="text-xs text-bad">Tick at least one kind.</p>}
    </>
  );
}
