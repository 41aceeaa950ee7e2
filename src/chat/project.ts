import { z } from "zod";
import { oneLine } from "../base/text.ts";
import { limits } from "./limits.ts";
import { McpServers } from "./mcp-servers.ts";
import { FilePath } from "./project-file.ts";
import { Retirement } from "./retirement.ts";

export const Label = z.string().max(limits.labelChars).overwrite(oneLine).min(1, "Must not be blank");

export const Permissions = z.enum(["ask", "acceptEdits", "plan", "allow"]).meta({
  description:
    "`ask` waits for approval before a tool changes anything, `acceptEdits` lets edits inside the folder through, " +
    "`plan` only reads until a plan is approved, and `allow` asks only for an ask rule or an edit of the rules.",
});
export type Permissions = z.infer<typeof Permissions>;

/** A shell takes its command as one argument. */
const ShellCommand = z
  .string()
  .max(limits.setupCommandChars)
  .regex(/^[^\0]*$/, "Must hold no NUL character");

export const RunCommand = z
  .object({
    name: z
      .string()
      .trim()
      .max(limits.labelChars)
      .regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N} _:.+-]*$/u, "Use letters and digits, as in test or build:web"),
    command: ShellCommand.regex(/\S/, "Must not be blank"),
  })
  .meta({ id: "RunCommand" });
export type RunCommand = z.infer<typeof RunCommand>;

const ProjectSettings = z.object({
  name: Label,
  path: z.string().min(1).meta({ description: "The folder in which the agent works." }),
  permissions: Permissions,
  driveMode: z
    .enum(["session", "batch"])
    .meta({ description: "`session` keeps the agent's process warm; `batch` closes it after each turn." }),
  model: z.string().nullable().meta({ description: "The model of new chats." }),
  instructions: z.string().max(limits.instructionsChars),
  allowRules: z.array(z.string()).meta({ description: "Tool calls that never ask, such as `Bash(npm test *)`." }),
  denyRules: z.array(z.string()).meta({ description: "Tool calls that are always refused, such as `Read(./.env)`." }),
  continuity: z.boolean().meta({ description: "When false, each turn gets a throwaway session." }),
  waitForLimits: z.boolean().meta({ description: "When every account is blocked, wait instead of failing." }),
  keepWarm: z.boolean().meta({ description: "Refresh a chat's cache while someone is likely to come back." }),
  sandbox: z.boolean().meta({ description: "Confine the agent to the folder. Needs bubblewrap, on Linux." }),
  trusted: z
    .boolean()
    .nullable()
    .meta({
      description:
        "Whether the folder's own hooks, MCP servers and allow rules apply. Null is undecided, as after an import: " +
        "they do not, and the first turn that would need them asks.",
    }),
  userSetup: z.boolean().meta({
    description:
      "Whether agents get the user's own instructions, skills, plugins, hooks, MCP servers and allow rules. " +
      "The user's deny and ask rules hold either way.",
  }),
  runCommands: z
    .array(RunCommand)
    .max(limits.runCommands)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "Give each command a name of its own")
    .meta({ description: "Named shell commands, such as test and dev. No API token can set them." }),
  setupCommand: ShellCommand.nullable().meta({
    description: "A shell command that runs once in each new worktree. No API token can set it.",
  }),
  startInWorktree: z.boolean().meta({ description: "Whether each new chat gets a git worktree of its own." }),
  worktreeBase: Label.nullable().meta({
    description: "The branch that new worktrees start from. Null is the one that the folder has checked out.",
  }),
  mcpServers: McpServers,
  pinnedFiles: z.array(FilePath.min(1)).max(limits.pinnedFiles),
});

export const Project = ProjectSettings.extend({
  id: z.string(),
  retirement: Retirement.optional().meta({ description: "Only where one project is read: its model is retired." }),
  kind: z
    .enum(["folder", "notebook", "clone", "scratch"])
    .meta({ description: "Throughline made the folder of all but `folder`." }),
  standIn: z
    .string()
    .nullable()
    .meta({ description: "Where the agent works while an imported `path` does not exist." }),
  createdAt: z.string(),
}).meta({ id: "Project" });
export type Project = z.infer<typeof Project>;

/** A rule that can match nothing would look like protection, and give none. */
const Rule = z.string().refine((text) => /^([A-Z*]|mcp__)[\w*.-]*(\(.+\))?$/s.test(text.trim()), {
  error: ({ input }) =>
    `${JSON.stringify(input)} is no rule. Name a tool, and then any pattern in brackets, as in Bash(npm test *) or Read(./.env)`,
});

/**
 * Prepares rules for a new project, which would be refused for one that matches nothing. Settings files, imports and
 * older data may hold such rules. Empty brackets stand for the whole tool.
 */
export function usableRules(texts: readonly string[]): string[] {
  const rules = texts.map((text) => text.trim().replace(/^([^(]+)\(\)$/, "$1"));
  return [...new Set(rules)].filter((text) => Rule.safeParse(text).success);
}

export const ProjectChanges = ProjectSettings.extend({ allowRules: z.array(Rule), denyRules: z.array(Rule) })
  .partial()
  .strict();
export type ProjectChanges = z.infer<typeof ProjectChanges>;

const RepositoryUrl = z
  .string()
  .trim()
  .max(limits.pathChars)
  .regex(/^\P{Cc}+$/u, "Give a git URL, on one line");

export const NewProject = ProjectChanges.extend({ url: RepositoryUrl.optional() })
  .refine(({ path, url, name }) => (path ?? url ?? name) !== undefined, {
    path: ["path"],
    error: "Give a folder's path, a url to clone, or only a name for a new notebook",
  })
  .refine(({ path, url }) => path === undefined || url === undefined, "Give a path or a url, not both");
export type NewProject = z.infer<typeof NewProject>;

export const Erased = z
  .object({
    chats: z.number(),
    keptFolders: z.array(z.string()).meta({ description: "Folders that Throughline made, and kept for their files." }),
  })
  .meta({ id: "Erased" });
export type Erased = z.infer<typeof Erased>;
