import type { Approval } from "../../src/chat/approval.ts";
import type { ChatMessage } from "../../src/chat/entry.ts";
import type { ChatEvent, Draft, Task } from "../../src/chat/event.ts";
import type { Turn } from "../../src/chat/turn.ts";

export interface FeedState {
  /** These are the current branch's newest messages, oldest first. */
  messages: ChatMessage[];
  /** This is the cursor of the previous page, or null at the start of the chat. */
  older: string | null;
  /** An earlier stretch of the branch is shown in place of the newest messages, so that a jump loads little. */
  excerpt: Stretch | null;
  turns: Record<string, Turn>;
  /** Only unanswered approvals are kept. */
  approvals: Approval[];
  drafts: Draft[];
  tasks: Task[];
  lastEventId: number;
}

export type Stretch = Pick<FeedState, "messages" | "older">;

export const emptyFeed: FeedState = {
  messages: [],
  older: null,
  excerpt: null,
  turns: {},
  approvals: [],
  drafts: [],
  tasks: [],
  lastEventId: 0,
};

export function shownOf(state: FeedState): Stretch {
  return state.excerpt ?? state;
}

/** A page may begin in the middle of a turn. */
export function startsMidTurn({ messages: [first], older }: Stretch, turns: FeedState["turns"]): boolean {
  if (!first || older === null) return false;
  const opener = turns[first.turnId]?.prompts[0]?.id ?? first.id;
  return first.role !== "user" || first.parentCallId !== undefined || opener !== first.id;
}

export function isOpen(turn: Turn): boolean {
  return turn.status === "queued" || turn.status === "running";
}

export function runningTurnOf({ turns }: FeedState): Turn | undefined {
  return Object.values(turns).find(({ status }) => status === "running");
}

export function turnsById(turns: readonly Turn[]): Record<string, Turn> {
  return Object.fromEntries(turns.map((turn) => [turn.id, turn]));
}

/** Applying an event twice changes nothing, and the parts of the state that an event leaves alone keep their identity. */
export function applyEvent(state: FeedState, event: ChatEvent): FeedState {
  if (event.type === "delta") return { ...state, drafts: withDelta(state.drafts, event) };
  if (event.type === "background") return { ...state, tasks: event.tasks };
  if (event.type === "erased") return emptyFeed;
  if (event.id <= state.lastEventId) return state;

  const next = { ...state, lastEventId: event.id };
  switch (event.type) {
    case "message":
      return {
        ...next,
        messages: withMessage(state.messages, event.message),
        drafts: state.drafts.filter(({ id }) => !event.replacesDrafts.includes(id)),
      };
    case "discarded":
      return { ...next, drafts: state.drafts.filter(({ id }) => !event.draftIds.includes(id)) };
    case "turn": {
      const { turn } = event;
      const hasRun = turn.startedAt !== null && !isOpen(turn);
      return { ...next, turns: { ...state.turns, [turn.id]: turn }, drafts: hasRun ? [] : state.drafts };
    }
    case "approval": {
      const { approval } = event;
      const others = state.approvals.filter(({ id }) => id !== approval.id);
      return { ...next, approvals: approval.status === "pending" ? [...others, approval] : others };
    }
    default:
      return next;
  }
}

function withMessage(messages: ChatMessage[], message: ChatMessage): ChatMessage[] {
  return messages.some(({ id }) => id === message.id) ? messages : [...messages, message];
}

function withDelta(drafts: Draft[], delta: Extract<ChatEvent, { type: "delta" }>): Draft[] {
  const known = drafts.find(({ id }) => id === delta.draftId);
  const before = known?.text ?? "";
  // After a gap the text would be wrong. The whole message is on its way regardless.
  if (delta.offset > before.length) return drafts;
  const draft = { id: delta.draftId, kind: delta.kind, text: before + delta.text.slice(before.length - delta.offset) };
  return known ? drafts.map((each) => (each === known ? draft : each)) : [...drafts, draft];
}
