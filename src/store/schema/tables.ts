import type { Kysely } from "kysely";
import type { Approval } from "../../chat/approval.ts";
import type { Thinking } from "../../chat/chat.ts";
import type { Device } from "../../chat/device.ts";
import type { Permissions, Project } from "../../chat/project.ts";
import type { CacheMiss, Kind } from "../../chat/reasons.ts";
import type { TokenTotals, Turn } from "../../chat/turn.ts";
import type { AgentTables } from "./agents.ts";
import type { AutomationTables } from "./automation.ts";
import type { ClusterTables } from "./cluster.ts";
import type { ComparisonTables } from "./comparisons.ts";
import type { ConversationTables } from "./conversations.ts";
import type { HistoryTables } from "./history.ts";
import type { WarmingTables } from "./warming.ts";

// The tables use only types that SQLite and PostgreSQL share: flags are 0 or 1, and times are ISO 8601 text. Whatever a
// user or a model wrote is stored as JSON text, whose escapes carry the NULs and half emoji that a text column would
// not.
type Flag = number;
type Json = string;

export interface Tables
  extends AgentTables,
    AutomationTables,
    ClusterTables,
    ComparisonTables,
    ConversationTables,
    HistoryTables,
    WarmingTables {
  format: { version: number };
  projects: {
    id: string;
    name: string;
    path: string;
    permissions: Permissions;
    driveMode: Project["driveMode"];
    model: string | null;
    instructions: Json;
    allowRules: Json;
    denyRules: Json;
    continuity: Flag;
    waitForLimits: Flag;
    keepWarm: Flag;
    sandbox: Flag;
    trusted: Flag | null;
    userSetup: Flag;
    standIn: string | null;
    kind: Project["kind"];
    runCommands: Json;
    setupCommand: Json | null;
    startInWorktree: Flag;
    worktreeBase: string | null;
    mcpServers: Json;
    pinnedFiles: Json;
    createdAt: string;
  };
  chats: {
    id: string;
    projectId: string;
    title: string | null;
    titledByUser: Flag;
    model: string;
    thinking: Thinking;
    permissions: Permissions | null;
    continuity: Flag | null;
    account: string | null;
    archived: Flag;
    starred: Flag;
    unread: Flag;
    forkedFrom: string | null;
    worktree: string | null;
    headId: string | null;
    cause: string | null;
    lastEventId: number;
    createdAt: string;
    updatedAt: string;
    trashedAt: string | null;
  };
  chatServers: { chatId: string; servers: Json };
  worktrees: {
    /** The `worktree` of the chats that work in it. */
    folder: string;
    baseBranch: string | null;
    baseCommit: string | null;
    /** These three are what git last said. */
    branch: string | null;
    ahead: number | null;
    behind: number | null;
    setup: Json | null;
    setupOutput: Json | null;
  };
  turns: TokenTotals & {
    id: string;
    chatId: string;
    position: number;
    status: Turn["status"];
    origin: Turn["origin"];
    startedBy: Json | null;
    permissions: Permissions | null;
    budgetUsd: number | null;
    budgetWarning: string | null;
    /** The first turn of its root run. Released data gives the column this name. */
    errandId: string | null;
    /** The project that it was sent in, and from its start the one that it works in. Its chat may have moved on. */
    beganIn: string | null;
    /** Its chat's permissions when it was sent, and those that it really had at its start. */
    chatPermissions: Permissions | null;
    startPermissions: Permissions | null;
    /** It is set by a stop. The turn does not start until it is released. */
    held: 1 | null;
    /** It is set while its prompt is being edited. Until this time, the turns behind it wait too. */
    editingUntil: string | null;
    model: string;
    /** The chat's head before the turn, and after it. */
    baseId: string | null;
    lastEntryId: string | null;
    instructionsDigest: string | null;
    /** The digest of the settings whose change empties the provider's cache. */
    settingsDigest: string | null;
    /** The start of its last request, and the lifetime that it asked of the cache, where its usage told that. */
    requestedAt: string | null;
    cacheLifetimeMs: number | null;
    /** The start of the last refresh, or later turn, that read what it had cached. */
    cacheRenewedAt: string | null;
    drafts: Json | null;
    reply: Json | null;
    error: Json | null;
    kind: Kind | null;
    reason: string | null;
    account: string | null;
    attempts: number;
    deltaMessages: number;
    payloadBytes: number;
    cacheMiss: CacheMiss | null;
    contextTokens: number;
    estimatedCostUsd: number | null;
    planCostUsd: number;
    payer: Json | null;
    planLimits: Json | null;
    firstTokenMs: number | null;
    waitingUntil: string | null;
    /** It is set while a failed request waits to be sent again. */
    retry: Json | null;
    createdAt: string;
    startedAt: string | null;
    endedAt: string | null;
  };
  /** `text` continues one of a running turn's `drafts`, and `length` is the draft's length with it. */
  modelLists: { source: string; models: Json; listedAt: string };
  draftPieces: { turnId: string; draftId: string; length: number; text: Json };
  prompts: {
    id: string;
    chatId: string;
    turnId: string;
    position: number;
    content: Json;
    idempotencyKey: string | null;
    requestDigest: string | null;
  };
  entries: {
    id: string;
    parentId: string | null;
    depth: number;
    turnId: string;
    parentCallId: Json | null;
    message: Json | null;
    runtime: string | null;
    native: Json | null;
    nativeId: string | null;
    nativePath: string | null;
    createdAt: string;
  };
  branches: { chatId: string; headId: string };
  files: { hash: string; content: Uint8Array };
  bindings: {
    chatId: string;
    runtime: string;
    session: Json | null;
    account: string | null;
    branchCause: string | null;
    awayCause: string | null;
    closeCause: string | null;
  };
  sessions: { id: string; chatId: string; runtime: string; session: Json };
  /** Where servers share the database, `nodeId` holds the chat, and has saved what its agent does in the `background`. */
  leases: { chatId: string; epoch: number; nodeId: string | null; background: Json | null };
  events: { chatId: string; id: number; event: Json };
  approvals: {
    id: string;
    chatId: string;
    turnId: string;
    status: Approval["status"];
    request: Json;
    answer: Json | null;
    createdAt: string;
  };
  checkpoints: {
    turnId: string;
    folder: string;
    /** What its tools changed, as pairs of git trees in the folder's shadow repository. */
    steps: Json;
    files: number;
    problem: Json | null;
    /** While one of its tools runs: the calls in the folder, and how it looked before them. */
    open: Json | null;
  };
  restores: {
    id: string;
    /** A restore goes with a rewind, and a revert changes files alone. */
    kind: "restore" | "revert";
    chatId: string;
    /** The chat's head before the change. */
    headId: string | null;
    folder: string;
    /** Git trees of the files that it changed. */
    before: string;
    after: string;
    files: number;
    /** How many of them it replaced or removed. */
    copies: number;
    /** What the agent is told of a revert. */
    note: string | null;
    createdAt: string;
  };
  /** `issuer` is a digest of the server's token when the device signed in. `keyHash` is null until it sends its key. */
  devices: Device & { hash: string; keyHash: string | null; issuer: string };
  /** `deviceId` is the device that showed the code, if one did. */
  pairings: { hash: string; deviceId: string | null; expiresAt: string };
  terminals: { chatId: string; session: Json };
  /** The account is empty for a provider that has none. */
  planLimits: { provider: string; account: string; id: string; value: Json };
  accountBlocks: { account: string; kind: string; until: string | null; streak: number; keyDigest: string };
  /** These blocks hold for one model of an account, and those above for all. */
  modelBlocks: Tables["accountBlocks"] & { model: string };
}

export type Database = Kysely<Tables>;

export function now(): string {
  return new Date().toISOString();
}

export function parseOrNull<T>(json: Json | null): T | null {
  return json === null ? null : JSON.parse(json);
}
