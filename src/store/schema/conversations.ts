/** What is known of the lists that hosts have passed. Keys are stored as their digests. */
export interface ConversationTables {
  conversations: {
    key: string;
    /** It is null while a cause is all that is known of it. */
    chatId: string | null;
    /** The digest of the last message that the host passed or was given. */
    tip: string | null;
    /** That message is a reply that was cut short. */
    isCutShort: number;
    /** What the host said of its next list. */
    cause: string | null;
    forkOf: string | null;
  };
  /** A message's digest covers all before it, so these form a tree as the entries do. */
  hostMessages: {
    chatId: string;
    digest: string;
    parent: string | null;
    role: "user" | "assistant" | "tool";
    /**
     * The entry at which the log holds the list up to and including this message, if that is known. For a reply that
     * calls tools, it is where the log holds all but those calls, since a transcript cannot be resumed between a call
     * and its result.
     */
    entryId: string | null;
  };
  /** The one chat of a pi session, whether an import or a call made it. */
  piSessions: { session: string; chatId: string };
  hostReplies: { chatId: string; idempotencyKey: string; requestDigest: string; reply: string };
}
