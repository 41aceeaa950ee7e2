import { z } from "zod";
import { Label } from "./project.ts";

export const ImportRequest = z.strictObject({
  path: z.string().min(1).optional().meta({
    description:
      "A file or folder on the server. Without it, the usual folders of Claude Code, Codex, Gemini CLI, opencode and pi.",
  }),
});
export type ImportRequest = z.infer<typeof ImportRequest>;

const SkippedKind = z.enum(["appended", "known", "part", "empty", "other", "failed"]).meta({
  description:
    "`appended` added to a chat from an earlier import, `known` had nothing new, `part` belongs to another file's " +
    "chat, `empty` holds no conversation, `other` is not a transcript, and `failed` was not read: see the reason.",
});
export type SkippedKind = z.infer<typeof SkippedKind>;

const Damage = z.object({ line: z.number(), detail: z.string() });
export type Damage = z.infer<typeof Damage>;

const Counts = z.object({
  prompts: z.number(),
  replies: z.number(),
  calls: z.number(),
  results: z.number(),
  tokens: z.number(),
});
export type Counts = z.infer<typeof Counts>;
export const countKinds = Counts.keyof().options;
export const noCounts: Readonly<Counts> = { prompts: 0, replies: 0, calls: 0, results: 0, tokens: 0 };

/** What a chat's files hold, and what of that the chat does not show. */
export interface Check {
  counted: Counts;
  missing: Counts;
}

export const ImportSummary = z
  .object({
    id: z.string(),
    status: z.enum(["running", "done", "cancelled", "failed", "interrupted", "undone", "following"]),
    paths: z.array(z.string()),
    progress: z.object({ files: z.number(), filesDone: z.number(), chats: z.number() }),
    skippedCounts: z
      .partialRecord(SkippedKind, z.number())
      .meta({ description: "How many files made no chat, by kind. With `progress.chats` they add up to `filesDone`." }),
    error: z.string().nullable(),
    createdAt: z.string(),
    endedAt: z.string().nullable(),
  })
  .meta({ id: "ImportSummary" });
export type ImportSummary = z.infer<typeof ImportSummary>;

export const Import = ImportSummary.extend({
  chats: z
    .array(z.object({ id: z.string(), file: z.string(), title: z.string().nullable() }))
    .meta({ description: "The chats that this import made, and that still exist." }),
  skipped: z
    .array(z.object({ file: z.string(), reason: z.string(), kind: SkippedKind, chatId: z.string().nullable() }))
    .meta({ description: "Every other file." }),
  damage: z.array(Damage.extend({ file: z.string() })),
  counted: Counts.meta({ description: "What the files that were read hold, copies included, by a count of its own." }),
  missing: z
    .array(Counts.extend({ file: z.string(), chatId: z.string().nullable() }))
    .meta({ description: "What was counted in a chat's files, and is shown on none of its branches." }),
  missingFolders: z
    .array(z.object({ projectId: z.string(), path: z.string() }))
    .meta({ description: "Projects that work in a stand-in folder until they are given a path that exists." }),
  kept: z
    .array(z.object({ id: z.string(), title: z.string().nullable(), reason: z.string() }))
    .meta({ description: "Once it is undone: the chats that were left as they are." }),
  keptProjects: z
    .array(z.object({ id: z.string(), name: z.string(), reason: z.string() }))
    .meta({ description: "Once it is undone: the projects that it made, and that were left." }),
}).meta({ id: "Import" });
export type Import = z.infer<typeof Import>;

export const ImportPreview = z
  .object({
    paths: z.array(z.string()),
    folders: z
      .array(z.object({ path: z.string().nullable(), exists: z.boolean(), transcripts: z.number(), bytes: z.number() }))
      .meta({ description: "The transcripts that are new or have changed, by working folder." }),
    programs: z
      .array(z.object({ name: z.string(), chats: z.number() }))
      .meta({ description: "The sessions that were never imported, by the program that wrote them." }),
    unchanged: z.number().meta({ description: "Transcripts that are as they were when last imported." }),
    subagents: z.number(),
    otherFiles: z.number(),
  })
  .meta({ id: "ImportPreview" });
export type ImportPreview = z.infer<typeof ImportPreview>;

export const FollowingChange = z.strictObject({ enabled: z.boolean() });
export type FollowingChange = z.infer<typeof FollowingChange>;

export const Following = z
  .object({
    enabled: z.boolean(),
    importId: z
      .string()
      .nullable()
      .meta({ description: "The import that lists what has been followed, and undoes it." }),
    paths: z.array(z.string()).meta({ description: "The usual folders of this server, whether they exist or not." }),
    waiting: z.number().meta({ description: "How many files and folders this server has yet to read." }),
    failed: z.array(z.object({ file: z.string(), reason: z.string() })),
  })
  .meta({ id: "Following" });
export type Following = z.infer<typeof Following>;

export const Drafts = z.strictObject({
  chatIds: z.array(Label).meta({ description: "Every chat in which this client holds an unsent message." }),
});
export type Drafts = z.infer<typeof Drafts>;

export const ExportFormat = z.enum(["markdown", "html", "json"]);
export type ExportFormat = z.infer<typeof ExportFormat>;
