import { unescape as percentDecode } from "node:querystring";
import type { Notification } from "../../chat/notification.ts";
import { Problem } from "../../chat/problem.ts";
import type { ChannelRow } from "../../store/automation/channels.ts";
import { signingHeaders } from "../signatures.ts";
import type { Outgoing, WebPush } from "./web-push.ts";

/** One notification on its way to one channel. */
export interface ChannelMessage {
  /** The id is the same for every try. */
  id: string;
  notification: Notification;
  link: string;
  createdAt: string;
}

export async function requestFor(channel: ChannelRow, message: ChannelMessage, push: WebPush): Promise<Outgoing> {
  const { id, notification, link, createdAt } = message;
  const { kind, title, text, path, ...about } = notification;
  switch (channel.format) {
    case "json": {
      const request = postJson(channel.url, { id, kind, title, text, url: link, ...about, createdAt });
      return { ...request, headers: { ...request.headers, ...signingHeaders(channel.secret, id, request.body) } };
    }
    case "ntfy": {
      const { server, topic } = splitTopic(channel.url);
      return postJson(server, { topic, title, message: text, click: link, priority: kind === "approval" ? 4 : 3 });
    }
    case "slack":
      return postJson(channel.url, slackMessage(message));
    case "push":
      return push.request(channel.url, JSON.parse(channel.keys ?? "{}"), { title, text, path });
  }
}

/** ntfy takes JSON only at its root, with the topic inside. */
export function splitTopic(topicUrl: string): { server: string; topic: string } {
  const url = new URL(topicUrl);
  const [, root, topic] = /^(.*\/)([\w-]+)\/?$/.exec(url.pathname) ?? [];
  if (!root || !topic) throw new Problem("invalid", "The URL names no topic.", "Give it as in https://ntfy.sh/TOPIC.");
  url.pathname = root;
  return { server: url.href, topic };
}

/** A reply is plain text, so that it can neither mention a whole channel nor pass a link off as ours. */
function slackMessage({ notification: { title, text }, link }: ChannelMessage): object {
  const escaped = (words: string): string => words.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
  const heading = `<${escaped(link)}|${escaped(title)}>`;
  const blocks = [
    { type: "section", text: { type: "mrkdwn", text: heading, verbatim: true } },
    { type: "section", text: { type: "plain_text", text } },
  ];
  return { text: heading, blocks };
}

function postJson(address: string, content: object): Outgoing & { body: string } {
  const url = new URL(address);
  const headers: Record<string, string> = { "content-type": "application/json" };
  // fetch refuses a URL that holds a password.
  if (url.username || url.password) {
    headers.authorization = `Basic ${Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString("base64")}`;
    [url.username, url.password] = ["", ""];
  }
  return { url: url.href, headers, body: JSON.stringify(content) };
}
