import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Channel, NewChannel, NotificationKind } from "../../src/chat/notification.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { Checkbox, Field, Select } from "../ui/form.tsx";
import { formatMoment } from "../ui/format.ts";
import type { Choice } from "../ui/menu.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { Section } from "../ui/page.tsx";
import { showToast } from "../ui/toasts.tsx";
import { canPush, ownChannelId, turnPushOn } from "./push.ts";
import { useChannels } from "./queries.ts";
import { NewSecret } from "./secret.tsx";

const formats: Choice<Channel["format"]>[] = [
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

export function Channels(): ReactNode {
  const { data: channels, error, refetch } = useChannels();
  const subscribing = useMutation({ mutationFn: turnPushOn, onSuccess: () => refetch() });
  if (!channels) return error && <ErrorNotice error={error} retry={refetch} />;
  const isPushOn = channels.some(({ id }) => id === ownChannelId());
  return (
    <>
      <Section title="Where they go">
        <p className="text-muted">
          You are told when a turn ends, fails or waits for you, unless you are looking at that chat.
        </p>
        <ul className="card divide-y empty:hidden">
          {channels.map((channel) => (
            <ChannelRow key={channel.id} channel={channel} onChange={refetch} />
          ))}
        </ul>
        {canPush && !isPushOn && (
          <Button look="primary" disabled={subscribing.isPending} onClick={() => subscribing.mutate()}>
            Notify this browser
          </Button>
        )}
        {!canPush && (
          <p className="text-muted">
            This browser can be notified only over HTTPS, and on an iPhone only once the app is on the home screen.
          </p>
        )}
      </Section>
      <Section title="Add a webhook">
        <WebhookForm onAdded={refetch} />
      </Section>
    </>
  );
}

function ChannelRow({ channel, onChange }: { channel: Channel; onChange: () => unknown }): ReactNode {
  const { id, name, format, error, deliveredAt } = channel;
  const route = api.channels[":id"];
  const testing = useMutation({
    mutationFn: () => unwrap(route.test.$post({ param: { id } })),
    onSuccess: () => showToast({ text: "Sent." }),
    onSettled: onChange,
  });
  const removing = useMutation({ mutationFn: () => unwrap(route.$delete({ param: { id } })), onSuccess: onChange });
  const label = formats.find(({ value }) => value === format)?.label ?? "Web Push";
  return (
    <li className="flex flex-wrap items-center gap-2 px-3 py-2.5 wrap-anywhere">
      <p className="min-w-0 flex-1 basis-48 font-medium">
        {name} {id === ownChannelId() && "(this one)"}
        <span className={error ? "block font-normal text-bad" : "block font-normal text-muted"}>
          {label} · {error ?? (deliveredAt ? `last sent ${formatMoment(deliveredAt)}` : "nothing sent yet")}
        </span>
      </p>
      <Button disabled={testing.isPending} onClick={() => testing.mutate()}>
        Send a test
      </Button>
      <Button onClick={() => removing.mutate()}>Remove</Button>
    </li>
  );
}

function WebhookForm({ onAdded }: { onAdded: () => unknown }): ReactNode {
  const [url, setUrl] = useState("");
  const [format, setFormat] = useState<Channel["format"]>("ntfy");
  const [kinds, setKinds] = useState(allKinds);
  const adding = useMutation({
    mutationFn: (json: NewChannel) => unwrap(api.channels.$post({ json })),
    onSuccess: () => {
      setUrl("");
      return onAdded();
    },
    onError: undefined,
  });
  return (
    <form
      className="space-y-4"
      onSubmit={(event) => {
        event.preventDefault();
        adding.mutate({ url, format, kinds });
      }}
    >
      <div className="grid gap-4 sm:grid-cols-2">
        <Select label="Format" choices={formats} value={format} onChange={setFormat} />
        <Field label="URL">
          {(field) => (
            <input {...field} required type="url" value={url} onChange={({ target }) => setUrl(target.value)} />
          )}
        </Field>
      </div>
      <div className="grid gap-2 sm:grid-cols-2">
        {allKinds.map((kind) => (
          <Checkbox
            key={kind}
            label={kindLabels[kind]}
            hint=""
            checked={kinds.includes(kind)}
            onChange={(isOn) => setKinds(isOn ? [...kinds, kind] : kinds.filter((each) => each !== kind))}
          />
        ))}
      </div>
      {adding.error && <ErrorNotice error={adding.error} />}
      {adding.data?.secret && <NewSecret secret={adding.data.secret} />}
      <Button type="submit" disabled={kinds.length === 0 || adding.isPending}>
        Add the webhook
      </Button>
    </form>
  );
}
