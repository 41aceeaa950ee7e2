import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Channel } from "../../src/chat/notification.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { formatMoment } from "../ui/format.ts";
import { describeIdentity } from "../ui/identity.ts";
import { ErrorNotice } from "../ui/notice.tsx";
import { Section } from "../ui/page.tsx";
import { showToast } from "../ui/toasts.tsx";
import { ChannelDialog, describeKinds, formats, WebhookForm } from "./channel-forms.tsx";
import { canPush, ownChannelId, turnPushOn } from "./push.ts";
import { useChannels } from "./queries.ts";

export function Channels(): ReactNode {
  const { data: channels, error, refetch } = useChannels();
  const refresh = (): Promise<unknown> => refetch();
  const subscribing = useMutation({ mutationFn: turnPushOn, onSuccess: refresh });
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
            <ChannelRow key={channel.id} channel={channel} onChange={refresh} />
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
        <WebhookForm onAdded={refresh} />
      </Section>
    </>
  );
}

function ChannelRow({ channel, onChange }: { channel: Channel; onChange: () => unknown }): ReactNode {
  const { id, name, format, host, kinds, error, deliveredAt } = channel;
  const [isEditing, setEditing] = useState(false);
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
      <p className="min-w-0 flex-1 basis-72 font-medium">
        {name} {id === ownChannelId() && "(this one)"}
        <span className={error ? "block font-normal text-bad" : "block font-normal text-muted"}>
          {label} to {host} · {error ?? (deliveredAt ? `last sent ${formatMoment(deliveredAt)}` : "nothing sent yet")}
        </span>
        <span className="block text-xs font-normal text-muted">{describeKinds(kinds)}</span>
        <span className="block text-xs font-normal text-muted">{describeIdentity("Added", channel)}</span>
      </p>
      <Button disabled={testing.isPending} onClick={() => testing.mutate()}>
        Send a test
      </Button>
      <Button onClick={() => setEditing(true)}>Edit</Button>
      <Button onClick={() => removing.isPending || removing.mutate()}>Remove</Button>
      {isEditing && <ChannelDialog channel={channel} onSaved={onChange} onClose={() => setEditing(false)} />}
    </li>
  );
}
