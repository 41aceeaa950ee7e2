import { z } from "zod";
import { limits } from "./limits.ts";
import { Label } from "./project.ts";

export const NotificationKind = z.enum(["turn_ended", "turn_failed", "approval", "trigger_paused", "budget"]);
export type NotificationKind = z.infer<typeof NotificationKind>;

export interface Notification {
  kind: NotificationKind | "test";
  title: string;
  text: string;
  /** The page of the web app that it links to. */
  path: string;
  projectId: string | null;
  chatId: string | null;
  turnId: string | null;
}

const Format = z.enum(["json", "ntfy", "slack", "push"]);
const Kinds = z.array(NotificationKind).min(1, "Choose at least one kind").max(limits.pageItems);

/** Somewhere that notifications go: a webhook, or a browser's push service. */
export const Channel = z
  .object({
    id: z.string(),
    name: z.string(),
    format: Format,
    host: z.string().meta({ description: "The rest of its URL is often a secret, and is never shown." }),
    kinds: Kinds,
    deliveredAt: z.string().nullable(),
    error: z.string().nullable().meta({ description: "Why the last try failed, if it did." }),
    createdAt: z.string(),
  })
  .meta({ id: "Channel" });
export type Channel = z.infer<typeof Channel>;

export const ChannelWithSecret = Channel.extend({
  secret: z.string().optional().meta({ description: "Signs what a `json` channel is sent. It is shown only now." }),
}).meta({ id: "ChannelWithSecret" });
export type ChannelWithSecret = z.infer<typeof ChannelWithSecret>;

const PushKeys = z.object({ p256dh: z.string().max(limits.labelChars), auth: z.string().max(limits.labelChars) });
export type PushKeys = z.infer<typeof PushKeys>;

export const NewChannel = z
  .strictObject({
    url: z
      .url({ protocol: /^https?$/, error: "Give a URL that starts with http:// or https://" })
      .max(limits.pathChars),
    format: Format.optional().meta({ description: "`json` by default." }),
    name: Label.optional(),
    kinds: Kinds.optional().meta({ description: "All by default." }),
    keys: PushKeys.optional().meta({ description: "Of a browser's push subscription, whose endpoint is `url`." }),
  })
  .refine(({ format, keys }) => (format === "push") === (keys !== undefined), {
    path: ["keys"],
    error: "Give them with the format push, and only then",
  });
export type NewChannel = z.infer<typeof NewChannel>;

export const ChannelChanges = z.strictObject({ name: Label, kinds: Kinds }).partial();
export type ChannelChanges = z.infer<typeof ChannelChanges>;

export const Presence = z.strictObject({
  viewer: Label.meta({ description: "Any name that tells this tab or program from others." }),
  looking: z.boolean(),
});
export type Presence = z.infer<typeof Presence>;
