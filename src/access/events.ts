import type { ChatEvent, ListEvent } from "../chat/event.ts";
import type { Access } from "./access.ts";

/** Ends once the chat is moved out of reach. */
export function chatEventsFor(
  access: Access,
  chatId: string,
  events: AsyncIterable<ChatEvent>,
): AsyncIterable<ChatEvent> {
  return access.projectIds === null ? events : whileInReach(access, chatId, events);
}

async function* whileInReach(
  access: Access,
  chatId: string,
  events: AsyncIterable<ChatEvent>,
): AsyncGenerator<ChatEvent> {
  for await (const event of events) {
    // A replayed event may tell of a project that the chat has left, so only the present counts.
    const mayHaveMoved = event.type === "chat" && !access.sees(event.chat.projectId);
    if (mayHaveMoved && !(await access.requireChat(chatId).catch(() => null))) return;
    yield event;
  }
}

export async function* listEventsFor(access: Access, events: AsyncIterable<ListEvent>): AsyncGenerator<ListEvent> {
  for await (const event of events) {
    if (event.type === "project") {
      if (access.sees(event.project.id)) yield { ...event, project: access.shown(event.project) };
    } else if (event.type === "erased") {
      // Nothing is left to tell which project it was in.
      if (access.projectIds === null) yield event;
    } else if (access.sees(event.type === "chat" ? event.chat.projectId : event.projectId)) yield event;
  }
}
