import { codeOf, messageOf } from "../../base/errors.ts";
import { oneLine, shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import type { Notification } from "../../chat/notification.ts";
import { nullIfNotFound, Problem } from "../../chat/problem.ts";
import {
  type ChannelRow,
  channelOf,
  deleteChannel,
  deleteDelivery,
  findNextDelivery,
  insertDelivery,
  postponeDelivery,
  readChannelRow,
  readChannelRows,
  updateChannel,
} from "../../store/automation/channels.ts";
import { now } from "../../store/schema/tables.ts";
import { Alarm, timeIn } from "../alarm.ts";
import type { BackgroundTasks } from "../background-tasks.ts";
import type { AutomationDeps } from "../deps.ts";
import { type ChannelMessage, requestFor } from "./requests.ts";
import type { WebPush } from "./web-push.ts";

/** A status of null means that no answer came. */
type Refusal = { cause: string; status: number | null };

/**
 * Stores notifications and carries them to their channels. Each channel has its own timer, so a dead one delays no
 * other.
 */
export class NotificationSender {
  private readonly alarms = new Map<string, Alarm>();
  private isStarted = false;

  constructor(
    private readonly deps: AutomationDeps,
    private readonly tasks: BackgroundTasks,
    private readonly push: WebPush,
    private readonly linkTo: (path: string) => string,
    private readonly fetch: typeof globalThis.fetch,
  ) {}

  async start(): Promise<void> {
    this.isStarted = true;
    for (const { id } of await readChannelRows(this.deps.store.db)) this.checkNow(id);
  }

  async post(whole: Notification): Promise<void> {
    const { keys } = this.deps;
    const notification = keys.redactAll({ ...whole, text: shorten(keys.redact(whole.text), limits.notificationChars) });
    const rows = await readChannelRows(this.deps.store.db);
    for (const { id, kinds } of rows.filter(({ unclaimed }) => !unclaimed).map(channelOf)) {
      if (!kinds.some((kind) => kind === notification.kind)) continue;
      await this.deps.store.write(({ db }) => insertDelivery(db, id, notification), { area: "notifications" });
      this.checkNow(id);
    }
  }

  /** Makes one try, whose outcome is noted on the channel. */
  async attempt(channel: ChannelRow, message: Omit<ChannelMessage, "link">): Promise<Refusal | null> {
    const refusal = await this.tryOnce(channel, { ...message, link: this.linkTo(message.notification.path) });
    this.tasks.signal.throwIfAborted();
    const hasUnsubscribed = channel.format === "push" && (refusal?.status === 404 || refusal?.status === 410);
    const outcome = refusal ? { error: refusal.cause } : { error: null, deliveredAt: now() };
    await this.deps.store.write(
      ({ db }) => (hasUnsubscribed ? deleteChannel(db, channel.id) : updateChannel(db, channel.id, outcome)),
      { area: "notifications" },
    );
    return refusal;
  }

  private checkNow(channelId: string): void {
    if (!this.isStarted) return;
    const alarm = this.alarms.get(channelId) ?? new Alarm(this.tasks, () => this.deliverNext(channelId));
    this.alarms.set(channelId, alarm);
    alarm.checkNow();
  }

  private async deliverNext(channelId: string): Promise<string | null> {
    const delivery = await findNextDelivery(this.deps.store.db, channelId);
    if (!delivery || delivery.nextTryAt > now()) return delivery?.nextTryAt ?? null;
    await this.deps.coordinator.withLock(`channel ${channelId}`, () => this.deliverIfDue(channelId));
    return now();
  }

  /** Looks again, since another server may have been first. */
  private async deliverIfDue(channelId: string): Promise<void> {
    const delivery = await findNextDelivery(this.deps.store.db, channelId);
    if (!delivery || delivery.nextTryAt > now()) return;
    const channel = await readChannelRow(this.deps.store.db, channelId).catch(nullIfNotFound);
    if (!channel) return;
    const refusal = await this.attempt(channel, {
      ...delivery,
      notification: this.deps.keys.redactAll(JSON.parse(delivery.notification)),
    });
    const pause = refusal && isTransient(refusal) ? limits.deliveryPausesMs[delivery.tries] : undefined;
    await this.deps.store.write(
      ({ db }) =>
        pause === undefined ? deleteDelivery(db, delivery.id) : postponeDelivery(db, delivery, timeIn(pause)),
      { area: "notifications" },
    );
  }

  private async tryOnce(channel: ChannelRow, message: ChannelMessage): Promise<Refusal | null> {
    const timeout = AbortSignal.timeout(limits.deliveryMs);
    try {
      const { url, ...request } = await requestFor(channel, message, this.push);
      const signal = AbortSignal.any([timeout, this.tasks.signal]);
      // A redirect would take a chat's words to a host that the user never named.
      const { ok, status, body } = await this.fetch(url, { ...request, method: "POST", redirect: "manual", signal });
      await body?.cancel();
      return ok ? null : { cause: `The receiver answered ${status}.`, status };
    } catch (error) {
      const cause = error instanceof Error && error.cause ? error.cause : error;
      if (cause instanceof Problem) return { cause: `The receiver was not reached. ${cause.message}`, status: null };
      const why = timeout.aborted ? "no answer in time" : (codeOf(cause) ?? oneLine(messageOf(cause)));
      return { cause: `The receiver was not reached (${why}).`, status: null };
    }
  }
}

function isTransient({ status }: Refusal): boolean {
  return status === null || status >= 500 || status === 408 || status === 429;
}
