import { type Command, Option } from "commander";
import { type Channel, type ChannelChanges, type NewChannel, NotificationKind } from "../../chat/notification.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { type Connection, connected } from "../connection.ts";
import { hint } from "../hints.ts";
import { named } from "../lookup.ts";
import { localTime, shortId, table } from "../output.ts";

export function addNotificationCommands(program: Command): void {
  const notifications = program.command("notifications").description("be told when a chat needs you");
  notifications.command("list", { isDefault: true }).description("list where notifications go").action(connected(list));
  notifications
    .command("add <url>")
    .description("send notifications to a webhook; Web Push is turned on in the web app")
    .addOption(new Option("--format <format>", "what it expects").choices(["json", "ntfy", "slack"]).default("json"))
    .option("--name <name>", "its name, by default its host")
    .addOption(kindsOption())
    .action(connected(add));
  notifications
    .command("set <channel>")
    .description("change a channel, named by its name or id")
    .option("--name <name>", "its name")
    .addOption(kindsOption())
    .option("--all-kinds", "every kind again")
    .action(connected(change));
  notifications.command("test <channel>").description("send one to it now").action(connected(test));
  notifications.command("remove <channel>").description("stop sending to it").action(connected(remove));
}

function kindsOption(): Option {
  return new Option("--kinds <kind...>", "only these").choices(NotificationKind.options).conflicts("allKinds");
}

async function list({ api, report }: Connection): Promise<void> {
  const { items } = await unwrap(api.channels.$get({ query: {} }));
  report(
    items,
    items.length > 0
      ? tableOf(items)
      : hint("No channels yet. `throughline notifications add --help` says how to add one."),
  );
}

async function add({ api, report }: Connection, url: string, options: Omit<NewChannel, "url">): Promise<void> {
  const channel = await unwrap(api.channels.$post({ json: { url, ...options } }));
  const secret = channel.secret ? `\nIts requests are signed with ${channel.secret} (shown only now).` : "";
  report(channel, tableOf([channel]) + secret);
}

async function change(
  { api, report }: Connection,
  name: string,
  { allKinds, ...changes }: ChannelChanges & { allKinds?: boolean },
): Promise<void> {
  const { id } = await findChannel(api, name);
  const json = allKinds ? { ...changes, kinds: NotificationKind.options } : changes;
  const channel = await unwrap(api.channels[":id"].$patch({ param: { id }, json }));
  report(channel, tableOf([channel]));
}

async function test({ api, report }: Connection, name: string): Promise<void> {
  const { id } = await findChannel(api, name);
  const channel = await unwrap(api.channels[":id"].test.$post({ param: { id } }));
  report(channel, `${channel.name} took it.`);
}

async function remove({ api, report }: Connection, name: string): Promise<void> {
  const channel = await findChannel(api, name);
  await unwrap(api.channels[":id"].$delete({ param: { id: channel.id } }));
  report(channel, `Removed ${channel.name}.`);
}

async function findChannel(api: Client, name: string): Promise<Channel> {
  const { items } = await unwrap(api.channels.$get({ query: {} }));
  return named(items, "channel", name, "notifications");
}

function tableOf(channels: Channel[]): string {
  const rows = channels.map(({ id, name, format, host, kinds, deliveredAt, error }) => [
    shortId(id),
    name,
    format,
    host,
    kinds.length === NotificationKind.options.length ? "all" : kinds.join(),
    error ?? (deliveredAt ? `delivered ${localTime(deliveredAt)}` : "none yet"),
  ]);
  return table(["CHANNEL", "NAME", "FORMAT", "HOST", "KINDS", "LAST TRY"], rows);
}
