import { basename, dirname, join, relative } from "node:path";
import { isInside } from "../../base/paths.ts";
import { oneLine, shorten } from "../../base/text.ts";
import type { Command } from "../../chat/command.ts";
import { limits } from "../../chat/limits.ts";
import type { SetupScope } from "../runtime.ts";
import { markdownFilesAt, namesIn, realPathOf } from "./files.ts";
import { type Markdown, readMarkdown, textIn } from "./markdown.ts";
import { type Plugin, pathsOf, readPlugins } from "./plugins.ts";
import { mergedMap, readSettings, setupFoldersOf } from "./settings.ts";

/** A skill, a slash command or a subagent. Claude Code treats the first two alike. */
export interface Definition extends Command, Markdown {
  kind: "skill" | "command" | "subagent";
  file: string;
  plugin?: Plugin;
  /** This says why the file could not be read. */
  error?: string;
}

export interface Skill extends Definition {
  isForModel: boolean;
  isForUser: boolean;
}

/** Of two with one name, a skill beats a command, and then the user's beats the folder's. */
export function readSkills(scope: SetupScope): Skill[] {
  const roots = [...userRoots(scope), ...folderRoots(scope)];
  const found = [
    ...roots.flatMap((root) => skillsIn(join(root, "skills"))),
    ...roots.flatMap((root) => definitionsAt("command", join(root, "commands"))),
    ...readPlugins(scope).flatMap((plugin) => [
      ...[join(plugin.root, "skills"), ...pathsOf(plugin, "skills")].flatMap((folder) => [
        ...read("skill", join(folder, "SKILL.md"), basename(folder), plugin),
        ...skillsIn(folder, plugin),
      ]),
      ...read("skill", join(plugin.root, "SKILL.md"), plugin.name, plugin),
      ...ofPlugin("command", plugin, "commands"),
    ]),
  ];
  const overrides = found.length > 0 ? mergedMap(readSettings(scope), "skillOverrides") : {};
  return firstOfEachName(found, scope).flatMap((skill) => {
    const override = skill.plugin ? undefined : (overrides[skill.name] ?? overrides[skill.aliases?.[0] ?? ""]);
    if (override === "off") return [];
    const is = (field: string, words: RegExp): boolean => words.test(textIn(skill.fields[field]));
    const isManual = override === "user-invocable-only" || is("disable-model-invocation", /^(true|yes|on|1)$/i);
    return {
      ...skill,
      description: override === "name-only" ? "" : skill.description,
      isForModel: !skill.error && !isManual,
      isForUser: !skill.error && !is("user-invocable", /^(false|no|off|0)$/i),
    };
  });
}

export function readSubagents(scope: SetupScope): Definition[] {
  const roots = [...folderRoots(scope), ...userRoots(scope)];
  const own = roots.flatMap((root) => definitionsAt("subagent", join(root, "agents")));
  const ofPlugins = readPlugins(scope).flatMap((plugin) => ofPlugin("subagent", plugin, "agents"));
  return firstOfEachName([...own, ...ofPlugins], scope);
}

/** Tells a model of the skills that it may load. Past the limit it gets only their names. */
export function describeSkills(scope: SetupScope): string {
  let room: number = limits.skillListChars;
  const lines = readSkills(scope)
    .filter(({ isForModel }) => isForModel)
    .map(({ name, description }) => {
      room -= description.length;
      return description && room >= 0 ? `- ${name}: ${description}` : `- ${name}`;
    });
  const lead = "When a task fits one of these skills, load it with the Skill tool before you begin:";
  return lines.length > 0 ? `${lead}\n\n${lines.join("\n")}` : "";
}

function userRoots({ userSetup }: SetupScope): string[] {
  return userSetup ? [userSetup.claudeFolder] : [];
}

function folderRoots(scope: SetupScope): string[] {
  return setupFoldersOf(scope).map((folder) => join(folder, ".claude"));
}

function firstOfEachName(found: Definition[], { untrusted, folder }: SetupScope): Definition[] {
  // A folder that nobody trusts must not be able to send a file from elsewhere to the provider by linking to it.
  const leadsOut = ({ file }: Definition): boolean =>
    isInside(file, folder) && !isInside(realPathOf(file), realPathOf(folder));
  const byName = new Map<string, Definition>();
  for (const each of found) if (!byName.has(each.name) && !(untrusted && leadsOut(each))) byName.set(each.name, each);
  return [...byName.values()];
}

function skillsIn(folder: string, plugin?: Plugin): Definition[] {
  return namesIn(folder).flatMap((name) => read("skill", join(folder, name, "SKILL.md"), name, plugin));
}

/** Paths in the manifest take the place of the usual folder. */
function ofPlugin(kind: Definition["kind"], plugin: Plugin, field: string): Definition[] {
  const named = pathsOf(plugin, field);
  return (named.length > 0 ? named : [join(plugin.root, field)]).flatMap((path) => definitionsAt(kind, path, plugin));
}

function definitionsAt(kind: Definition["kind"], path: string, plugin?: Plugin): Definition[] {
  return markdownFilesAt(path).flatMap((file) => {
    const name = relative(file === path ? dirname(path) : path, file).slice(0, -".md".length);
    return read(kind, file, name.replaceAll("/", ":"), plugin);
  });
}

function read(kind: Definition["kind"], file: string, nameOnDisk: string, plugin?: Plugin): Definition[] {
  const { value, error } = readMarkdown(file);
  if (!value && !error) return [];
  const { fields, body } = value ?? { fields: {}, body: "" };
  // A name with a space in it could not be typed after a slash.
  const own = kind !== "command" && /^\S+$/.test(textIn(fields.name)) ? textIn(fields.name) : oneLine(nameOnDisk);
  const name = plugin && !own.startsWith(`${plugin.name}:`) ? `${plugin.name}:${own}` : own;
  const summary = textIn(fields.description) || (body.split("\n", 1)[0] ?? "").replace(/^#+/, "");
  const description = shorten(oneLine(`${summary} ${textIn(fields.when_to_use)}`), limits.skillDescriptionChars);
  const argumentHint = oneLine(textIn(fields["argument-hint"]));
  const byFolder = oneLine(plugin ? `${plugin.name}:${nameOnDisk}` : nameOnDisk);
  const others = kind === "skill" ? [own, byFolder].filter((each) => each !== name) : [];
  const aliases = others.length > 0 ? others : undefined;
  return [{ kind, name, aliases, description, argumentHint, file, fields, body, plugin, error }];
}
