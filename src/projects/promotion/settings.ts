import type { Stats } from "node:fs";
import { lstat, mkdir, readFile, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Budget, BudgetChanges } from "../../chat/budget.ts";
import { type ProjectChanges, usableRules } from "../../chat/project.ts";
import type { SelfDriving, SelfDrivingChanges } from "../../chat/self-driving.ts";
import { parseSettings, permissionsIn } from "../../text/claude-files.ts";
import { decodeText } from "../../text/decoding.ts";
import { formatExactCost, nameSome } from "../../wording/amounts.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";

const localSettings = ".claude/settings.local.json";
const settingsFiles = [".claude/settings.json", localSettings];

interface PerProject<Value, Changes> {
  get(projectId: string): Promise<Value>;
  change(projectId: string, changes: Changes): Promise<unknown>;
}

/** The limits of a project that a later layer keeps. */
export interface ProjectLimits {
  budgets: PerProject<Budget, BudgetChanges>;
  selfDriving: PerProject<SelfDriving, SelfDrivingChanges>;
}

/** What a promoted chat's project starts with. */
export interface Inherited {
  project: ProjectChanges;
  budget: BudgetChanges;
  selfDriving: SelfDriving;
}

export async function readInherited(stored: ProjectLimits, { project, folder }: ChatContext): Promise<Inherited> {
  const { id, name, kind, path, standIn, createdAt, pinnedFiles, ...general } = project;
  // These are about the old repository.
  const { runCommands, setupCommand, startInWorktree, worktreeBase, ...settings } = general;
  const { turnUsd, dayUsd, totalUsd } = await stored.budgets.get(id);
  // These files may stay behind, and what they deny must stay denied.
  const denyRules = usableRules([...settings.denyRules, ...(await rulesIn(settingsFilesIn([path, folder]), "deny"))]);
  return {
    project: { ...settings, allowRules: usableRules(settings.allowRules), denyRules },
    budget: { turnUsd, dayUsd, totalUsd },
    selfDriving: await stored.selfDriving.get(id),
  };
}

export function describeInherited({ project, budget, selfDriving }: Inherited): string[] {
  const amounts = Object.entries({ "a turn": budget.turnUsd, "a day": budget.dayUsd, "in all": budget.totalUsd });
  const capped = amounts.flatMap(([span, usd]) => (usd ? `${formatExactCost(usd)} ${span}` : []));
  return [
    `The project's settings, with permissions set to "${project.permissions}"${project.sandbox ? " and the sandbox" : ""}`,
    ...(project.denyRules?.length ? [`The deny rules ${nameSome(project.denyRules)}`] : []),
    ...(capped.length > 0 ? [`The budget of ${capped.join(", ")}`] : []),
    ...(selfDriving.enabled
      ? [`Self-driving, with its caps and at most ${formatExactCost(selfDriving.maxUsd)} a root run`]
      : []),
  ];
}

/** Ask rules of the old folder that the new one would lack. No setting of a project can hold them, but a file can. */
export interface AskRules {
  rules: string[];
  /** It is false where that file is somebody else's. */
  canBeWritten: boolean;
}

export async function planAskRules(
  { project, folder }: ChatContext,
  copied: readonly string[],
  target: string | undefined,
): Promise<AskRules> {
  const coming = settingsFiles.filter((name) => copied.includes(name)).map((name) => join(folder, name));
  const known = await rulesIn([...coming, ...settingsFilesIn(target ? [target] : [])], "ask");
  const rules = (await rulesIn(settingsFilesIn([project.path, folder]), "ask")).filter((rule) => !known.includes(rule));
  const find = async (name: string): Promise<Stats | null> =>
    target ? lstat(join(target, name)).catch(() => null) : null;
  const [parent, file] = await Promise.all([find(dirname(localSettings)), find(localSettings)]);
  const isCopied = copied.includes(localSettings) || copied.includes(dirname(localSettings));
  return { rules, canBeWritten: !isCopied && !file && (parent?.isDirectory() ?? true) };
}

export async function writeAskRules({ rules, canBeWritten }: AskRules, folder: string): Promise<void> {
  if (rules.length === 0 || !canBeWritten) return;
  await mkdir(join(folder, dirname(localSettings)), { recursive: true });
  const text = `${JSON.stringify({ permissions: { ask: rules } }, null, 2)}\n`;
  await writeFile(join(folder, localSettings), text, { flag: "wx" });
}

export function describeAskRules({ rules, canBeWritten }: AskRules): string[] {
  const where = canBeWritten ? `, in a new ${localSettings}` : ` do not come along. Add them to ${localSettings}.`;
  return rules.length > 0 ? [`The ask rules ${nameSome(rules)}${where}`] : [];
}

function settingsFilesIn(folders: string[]): string[] {
  return folders.flatMap((folder) => settingsFiles.map((name) => join(folder, name)));
}

async function rulesIn(files: string[], kind: "deny" | "ask"): Promise<string[]> {
  const rules: string[] = [];
  for (const file of files) {
    if ((await stat(file).catch(() => null))?.isFile())
      rules.push(...permissionsIn(parseSettings(decodeText(await readFile(file))).content)[kind]);
  }
  return [...new Set(rules)];
}
