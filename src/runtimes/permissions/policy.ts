import { foldSpelling, isInside } from "../../base/paths.ts";
import type { Permissions } from "../../chat/project.ts";
import type { ResolvedPath } from "../tools/resolved-path.ts";
import { coversText, exactRule, namesFile, namesTool, type Rule, spellsOut } from "./rules.ts";

/** The policy alone decides what an agent may do. It is the same for every model. */
export interface Policy {
  permissions: Permissions;
  deny: Rule[];
  ask: Rule[];
  allow: Rule[];
  /** These folders count as part of the working folder. */
  additionalFolders: string[];
  /** The working folder is a copy of these, in which nothing may be changed. */
  originalFolders?: string[];
  /** These are settings files, and the scripts that their hooks and MCP servers run. */
  executedFiles: string[];
  /** These settings files hold deny or ask rules. */
  ruleFiles: string[];
}

export type Restrictions = Pick<Policy, "deny" | "ask">;

/** An access describes what a call would do. */
export type Access =
  | { kind: "read" | "edit"; target: ResolvedPath }
  | CommandAccess
  | { kind: "plan"; plan: string }
  /** `none` needs no approval. `reads` needs one but suits plan mode. A rule's pattern is matched against `subject`. */
  | { kind: "tool"; effect: "none" | "reads" | "changes"; subject?: string; writesNoFile?: boolean };

export interface CommandAccess {
  kind: "command";
  command: string;
  steps: Step[];
  /** The command does nothing beyond its steps, so rules for those can allow it. */
  isPlain: boolean;
  /** Every program that the command would run is known by name. */
  isComplete: boolean;
}

/** A step is one part of a compound command. */
export interface Step {
  /** An allow rule has to cover this line. */
  line: string;
  /** These are the ways to write the step and the commands that it starts. A deny or ask rule may cover any. */
  spellings: string[];
  onlyReads: boolean;
  reads: ResolvedPath[];
  writes: ResolvedPath[];
  /** This includes files that the step only names, since an unknown program may write to any of them. */
  mayChange: ResolvedPath[];
  lists: ResolvedPath[];
  /** The shell opens these files, so a rule for the program does not cover them. */
  inputs: ResolvedPath[];
  outputs: ResolvedPath[];
}

/** An offer holds the rules that "always" would add, or why there are none. */
export interface RuleOffer {
  rules: string[];
  whyNoRule?: string;
}

export type Decision =
  | { kind: "allow" }
  /** With `isForced`, a rule or a guarded file asks, and not the mode. */
  | ({ kind: "ask"; isForced: boolean } & RuleOffer)
  | { kind: "refuse"; cause: string };

/** Deny beats plan mode, which beats ask, which beats allow. */
export function decide(tool: string, access: Access, policy: Policy): Decision {
  const { permissions, deny, ask, ruleFiles } = policy;
  const denied = findRestriction(deny, tool, access);
  if (denied) return { kind: "refuse", cause: denial(denied.rule, denied.target) };
  const original = findOriginal(access, policy);
  if (original) {
    const remedy = "Make the same call in your working folder, which is a copy of it.";
    return { kind: "refuse", cause: `You no longer work in ${original}, and may change nothing there. ${remedy}` };
  }
  if (access.kind === "plan") {
    if (permissions === "plan") return { kind: "ask", rules: [], isForced: true };
    return { kind: "refuse", cause: "Plan mode is off, so no plan needs approval. Go on." };
  }
  if (permissions === "plan" && changes(access)) {
    return {
      kind: "refuse",
      cause: "Plan mode allows no change, and only commands that read. Present your plan with ExitPlanMode.",
    };
  }
  if (access.kind === "command" && !access.isComplete && [...deny, ...ask].some((rule) => namesTool(rule, "Bash"))) {
    const remedy = "Check its syntax, and write each program's name out.";
    return { kind: "refuse", cause: `This command cannot be checked against the user's rules. ${remedy}` };
  }
  // Otherwise an agent that never has to ask could delete the rules that bind it.
  const liftsRules = writtenBy(access).some(({ path }) =>
    ruleFiles.some((file) => isSettings(foldSpelling(path), foldSpelling(file))),
  );
  const asking = findRestriction(ask, tool, access);
  if (liftsRules || asking) {
    const whyNoRule = asking
      ? `The rule ${asking.rule.text} asks each time.`
      : "It changes a file that holds your rules.";
    return { kind: "ask", rules: [], whyNoRule, isForced: true };
  }
  if (permissions === "allow" || isAllowed(tool, access, policy)) return { kind: "allow" };
  const isForced = access.kind === "edit" && executedName(access.target, policy) !== undefined;
  const rules = rulesFor(tool, access, policy);
  if (rules.length > 0) return { kind: "ask", rules, isForced };
  return { kind: "ask", rules, whyNoRule: "A rule cannot name this without covering more.", isForced };
}

/** Tells whether a path is the settings file itself, or the folder that holds it. */
function isSettings(path: string, file: string): boolean {
  return path === file || path === file.slice(0, file.lastIndexOf("/"));
}

export function changes(access: Access): boolean {
  if (access.kind === "tool") return access.effect === "changes";
  if (access.kind !== "command") return access.kind === "edit";
  return !access.isPlain || access.steps.some(({ onlyReads, outputs }) => !onlyReads || outputs.length > 0);
}

function writtenBy(access: Access): ResolvedPath[] {
  if (access.kind === "command") return access.steps.flatMap(({ writes }) => writes);
  return access.kind === "edit" ? [access.target] : [];
}

/** The history is full of the original folder's paths, and a model may well use one again. */
function findOriginal(access: Access, { originalFolders = [] }: Policy): string | undefined {
  const steps = access.kind === "command" ? access.steps.filter(({ onlyReads }) => !onlyReads) : [];
  // What a step lists includes the folder that it runs in.
  const named = steps.flatMap(({ mayChange, lists }) => [...mayChange, ...lists]);
  // A link in the working folder may lead there, as to shared packages, and using it is no change.
  const targets = [...writtenBy(access), ...named.filter(({ givenInFolder }) => givenInFolder === null)];
  const outside = targets.filter(({ inFolder }) => inFolder === null);
  return originalFolders.find((folder) => outside.some(({ path }) => isInside(path, folder)));
}

function denial({ text }: Rule, target?: ResolvedPath): string {
  const stop = "Do not seek another way to the same end.";
  if (!target) return `The user's rule ${text} denies this call. ${stop}`;
  const search = "A search can leave it out, as with --exclude or -g '!name', or name narrower folders.";
  return `The user's rule ${text} denies access to ${target.inFolder || target.given}. ${stop} ${search}`;
}

const readRules = new Set(["Read", "Grep", "Glob"]);
const editRules = new Set(["Edit", "Write", "MultiEdit", "NotebookEdit"]);

/** Without a pattern, only `Read` and `Edit` stand for their whole family. What may not be read may not be changed. */
function guards({ tool, pattern }: Rule, kind: "read" | "edit"): boolean {
  if (pattern === null) return tool === (kind === "read" ? "Read" : "Edit");
  return readRules.has(tool) || (kind === "edit" && editRules.has(tool));
}

/** A guard tells whether a deny or ask rule covers an absolute path. */
export type Guard = (path: string) => boolean;

/** Makes the guards for a call that goes through many files. A guard is absent if there is no rule of its kind. */
export function guardsOf({ deny, ask }: Restrictions): { read?: Guard; edit?: Guard } {
  const guardOf = (kind: "read" | "edit"): Guard | undefined => {
    const rules = [...deny, ...ask].filter((rule) => guards(rule, kind) && rule.pattern !== null);
    return rules.length > 0 ? (path) => rules.some((rule) => rule.coversPath(path)) : undefined;
  };
  return { read: guardOf("read"), edit: guardOf("edit") };
}

function findRestriction(
  rules: Rule[],
  tool: string,
  access: Access,
): { rule: Rule; target?: ResolvedPath } | undefined {
  const steps = access.kind === "command" ? access.steps : [];
  const touched = {
    read: access.kind === "read" ? [access.target] : steps.flatMap(({ reads }) => reads),
    edit: writtenBy(access),
  };
  const lines = access.kind === "command" ? [access.command, ...steps.flatMap(({ spellings }) => spellings)] : [];
  for (const rule of rules) {
    if (rule.pattern === null && namesTool(rule, tool)) return { rule };
    if (namesTool(rule, "Bash") && lines.some((line) => coversText(rule, line))) return { rule };
    if (access.kind === "tool" && namesTool(rule, tool) && access.subject && coversText(rule, access.subject))
      return { rule };
    for (const kind of ["read", "edit"] as const) {
      // Any word of a command might be a file, so a rule for every file holds only for those that exist or are written.
      const targets = touched[kind].filter(
        ({ exists }) => exists || kind === "edit" || access.kind === "read" || !isBroad(rule),
      );
      const target =
        guards(rule, kind) && targets.find(({ path, given }) => rule.coversPath(path) || rule.coversPath(given));
      if (target) return { rule, target };
    }
  }
  return undefined;
}

function isBroad({ pattern }: Rule): boolean {
  return pattern === null || pattern.includes("*");
}

function isAllowed(tool: string, access: Exclude<Access, { kind: "plan" }>, policy: Policy): boolean {
  if (access.kind === "command") {
    const rules = policy.allow.filter((rule) => namesTool(rule, "Bash"));
    if (rules.some((rule) => rule.pattern === null || spellsOut(rule, access.command))) return true;
    return access.isPlain && access.steps.every((step) => mayRun(step, policy) && mayRedirect(step, policy));
  }
  if (access.kind !== "tool") return mayTouch(access.kind, access.target, policy, tool);
  const covers = (rule: Rule): boolean =>
    namesTool(rule, tool) && (rule.pattern === null || coversText(rule, access.subject ?? ""));
  return access.effect === "none" || policy.allow.some(covers);
}

function mayRun(step: Step, policy: Policy): boolean {
  const { line, onlyReads, reads, writes, lists } = step;
  if (onlyReads && [...reads, ...lists].every((target) => mayTouch("read", target, policy))) return true;
  if (/^mkdir( -p)?( [^-$`\s][^$`\s]*)+$/.test(line) && writes.every((target) => mayTouch("edit", target, policy)))
    return true;
  const executedFiles = executedFilesOf(step, policy);
  const covers = (rule: Rule): boolean =>
    spellsOut(rule, line) ||
    (coversText(rule, line) && executedFiles.every(({ name, path }) => namesFile(rule, name, path)));
  return policy.allow.some((rule) => namesTool(rule, "Bash") && covers(rule));
}

/** Finds the files that make something run, among those that a step could change. */
function executedFilesOf({ onlyReads, mayChange }: Step, policy: Policy): { name: string; path: string }[] {
  return (onlyReads ? [] : mayChange).flatMap((target) => {
    const name = executedName(target, policy);
    return name === undefined ? [] : { name, path: target.given };
  });
}

function mayRedirect({ inputs, outputs }: Step, policy: Policy): boolean {
  return (
    inputs.every((target) => mayTouch("read", target, policy)) &&
    outputs.every((target) => mayTouch("edit", target, policy))
  );
}

function mayTouch(kind: "read" | "edit", target: ResolvedPath, policy: Policy, tool = ""): boolean {
  const name = kind === "edit" ? executedName(target, policy) : undefined;
  const isInFolder =
    target.inFolder !== null || policy.additionalFolders.some((folder) => isInside(target.path, folder));
  if (isInFolder && name === undefined && (kind === "read" || policy.permissions === "acceptEdits")) return true;
  const rules = policy.allow.filter((rule) => rule.tool === tool || rule.tool === (kind === "read" ? "Read" : "Edit"));
  return rules.some(
    (rule) => rule.coversPath(target.path) && (name === undefined || rule.pattern?.split("/").includes(name)),
  );
}

/**
 * Agents, git, shells and editors run what these files say. A folder with a `HEAD` passes for a repository, hooks and
 * all.
 */
const executedNames =
  /^(\.(git|githooks|husky|claude|claude-plugin|codex|agents|gemini|cursor|opencode|throughline|vscode|idea|devcontainer)|\.(mcp|claude)\.json|opencode\.jsonc?|\.git(config|modules)|\.(ba|z)shrc|\.(bash_|z)?(profile|login)|\.zshenv|\.(env|npm|yarn|ripgrep)rc|\.yarnrc\.yml|\.pre-commit-config\.yaml|\.?lefthook\.ya?ml)$/i;

/**
 * Gives the name by which a file is known to make something run. Only a rule that has this name allows an edit of it.
 */
function executedName(
  { path, given, inFolder, givenInFolder, isFolder }: ResolvedPath,
  { executedFiles }: Policy,
): string | undefined {
  const paths = inFolder === null ? [path, givenInFolder ?? given] : [inFolder, givenInFolder ?? ""];
  // Claude keeps its subagents' worktrees there, and their files are ordinary ones.
  const names = paths.flatMap((each) => each.replace(/^\.claude\/worktrees(\/|$)/, "").split("/"));
  const own = path.slice(path.lastIndexOf("/") + 1);
  const isExecuted =
    !isFolder && (foldSpelling(own) === "head" || executedFiles.map(foldSpelling).includes(foldSpelling(path)));
  return names.find((name) => executedNames.test(foldSpelling(name))) ?? (isExecuted ? own : undefined);
}

/** These commands' further arguments only choose among tests, targets or files. */
const everydayCommands =
  /^((npm|pnpm|yarn|bun) (test|run [\w:-]+)|(cargo|go) (build|test|check|clippy|vet)|pytest|git (add|commit))(?= |$)/;

function rulesFor(tool: string, access: Exclude<Access, { kind: "plan" }>, policy: Policy): string[] {
  if (access.kind === "tool") return [access.subject ? exactRule(tool, access.subject) : tool];
  if (access.kind === "command") {
    if (!access.isPlain || !access.steps.every((step) => mayRedirect(step, policy)))
      return [exactRule("Bash", access.command)];
    const ruleOf = (step: Step): string => {
      const start = executedFilesOf(step, policy).length > 0 ? null : everydayCommands.exec(step.line);
      return start ? `Bash(${start[0]} *)` : exactRule("Bash", step.line);
    };
    return [...new Set(access.steps.filter((step) => !mayRun(step, policy)).map(ruleOf))];
  }
  const { kind, target } = access;
  const family = kind === "read" ? "Read" : "Edit";
  if (target.inFolder !== null && executedName(target, policy) === undefined) return [`${family}(./**)`];
  // The path's special characters would be read as wildcards.
  if (/[*?[\]()\\]|\s$/.test(target.path)) return [];
  return [`${family}(/${target.isFolder ? `${target.path.replace(/\/$/, "")}/**` : target.path})`];
}
