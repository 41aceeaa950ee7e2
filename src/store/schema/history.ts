import type { ImportSummary, SkippedKind } from "../../chat/import.ts";

type Json = string;

export interface HistoryTables {
  /** Which entries need a stored file, so that it can be erased with the last of them. */
  entryFiles: { hash: string; entryId: string };
  imports: {
    id: string;
    status: ImportSummary["status"];
    paths: Json;
    files: number;
    error: Json | null;
    createdAt: string;
    endedAt: string | null;
  };
  importFiles: {
    importId: string;
    file: string;
    outcome: "chat" | SkippedKind;
    reason: Json;
    damage: Json;
    /** What the import counted in the files of a chat that it read, and what of that the chat does not show. */
    checked: Json | null;
    chatId: string | null;
    /** Its size and time of change, by which a later import passes it over unread. */
    stamp: string;
  };
  importedChats: {
    chatId: string;
    importId: string;
    /** Tells the same conversation again, wherever its file has moved and however it has grown. */
    source: string;
    /** How many of its turns were imported. With more, it has been continued here. */
    importedTurns: number;
    /** How often an import has moved its head. With more `rewound` events, it has been rewound here. */
    importedRewinds: number;
    /** The version of the readers that built it. With an older one, the next import rebuilds it. */
    readerVersion: number;
    /** The last name that an import took over. Without one, its first event tells the title that it came with. */
    title: string | null;
  };
  /** The usage of one request to a model, in each imported turn that holds a copy of it. */
  importedRequests: {
    id: string;
    turnId: string;
    /** The subagent whose records hold it, or an empty text. */
    agent: string;
    /** The file says that another session made the request. */
    isCopy: number;
    isCounted: number;
    inputTokens: number;
    cacheReadTokens: number;
    cacheWriteTokens: number;
    outputTokens: number;
    costUsd: number | null;
  };
  /** How far a server has followed a file on its disk, or one session of a database there. */
  followedFiles: {
    serverId: string;
    file: string;
    path: string;
    /** It is empty while the file has to be read again. */
    stamp: string;
    sessionId: string | null;
    /** The session whose subagent it is. */
    parentId: string | null;
    chatId: string | null;
    /** Where reading goes on after a restart. */
    resume: Json | null;
    fault: string | null;
  };
  /** A chat counts as running in its program's terminal until `quietAt`. */
  followedChats: { chatId: string; program: string; quietAt: string | null; diverged: number };
  /** The digests of imported chats that were erased, so that following does not bring them back. */
  erasedSources: { source: string };
  importedProjects: {
    projectId: string;
    importId: string;
    /** The one that the transcripts name, which stays when the project is pointed at another. */
    folder: string;
    /** The settings that the import gave it in place of the defaults. */
    settings: Json;
    /** Why an undo left it. */
    keptReason: string | null;
  };
  /** The chats in which a client holds a message that is typed and not sent. The text stays with the client. */
  chatDrafts: { chatId: string; clientId: string };
  /** Chats whose entries are being written piece by piece. The chat's own row comes last. */
  unfinishedChats: { chatId: string };
  /** What has yet to be indexed: a message, or a chat's title. */
  searchJobs: { id: number; lane: "new" | "backlog"; entryId: string | null; chatId: string | null };
  /** `excerpt` is the part of a long tool output that is indexed, as a message. */
  searchDocuments: { id: number; entryId: string | null; chatId: string | null; excerpt: Json | null };
  fileChanges: {
    turnId: string;
    /** The result of the call that names the file. It is null where the turn's checkpoint does. */
    entryId: string | null;
    /** It is absolute, or starts in the folder that the turn worked in. */
    path: string;
    /** The path's last step. */
    name: string;
    renamedFrom: string | null;
    isSure: number;
    createdAt: string;
  };
}
