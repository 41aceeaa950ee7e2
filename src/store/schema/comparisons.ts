export interface ComparisonTables {
  /** A row is one model's fork in a comparison. */
  comparedChats: {
    chatId: string;
    comparisonId: string;
    parentId: string;
    position: number;
    model: string;
    /** All forks get their turns in one transaction, so a comparison without them never began. */
    turnId: string | null;
    idempotencyKey: string | null;
    requestDigest: string;
    /** The chat's folder changed after this entry, which the turn that follows it is told. */
    movedAfter: string | null;
    keptId: string | null;
    createdAt: string;
  };
}
