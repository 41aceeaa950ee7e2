import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { oneLine, shorten } from "../base/text.ts";
import { withoutUndefined } from "../base/without-undefined.ts";
import { limits } from "../chat/limits.ts";
import { atField, parse } from "../chat/problem.ts";
import { type Project, ProjectChanges } from "../chat/project.ts";
import { listProjects, readProject, readProjectFolders, saveProject } from "../store/projects.ts";
import { now } from "../store/schema/tables.ts";
import { nameAmongFolders } from "../wording/distinct-names.ts";
import type { Core } from "./core.ts";
import { resolveFolder } from "./folders.ts";
import { saveTrust } from "./trust.ts";

const defaults = {
  permissions: "ask",
  driveMode: "session",
  model: null,
  instructions: "",
  allowRules: [],
  denyRules: [],
  continuity: true,
  waitForLimits: false,
  sandbox: false,
  trusted: true,
  mcpServers: {},
  pinnedFiles: [],
  kind: "folder",
} satisfies Partial<Project>;

/** A project with every setting at its default. */
export function blankProject(path: string): Project {
  const name = shorten(oneLine(basename(path)), limits.labelChars) || "Project";
  return { id: randomUUID(), name, path, ...defaults, standIn: null, createdAt: now() };
}

type FolderSettings = ProjectChanges & Pick<Project, "path">;

export function createProject(core: Core, input: FolderSettings, kind: Project["kind"]): Promise<Project> {
  return addToFolder(core, input, kind, () => undefined);
}

/**
 * The folder's project, which is made if there is none. Settings that differ from an existing project's get a project
 * of their own: ignoring them would break a promise to this caller, and applying them one to that project's chats.
 */
export function findOrCreateProject(core: Core, input: FolderSettings): Promise<Project> {
  const { path: _, trusted, ...settings } = withoutUndefined(input);
  const asked = Object.entries(trusted === false ? { ...settings, trusted } : settings);
  const fits = (project: Project): boolean =>
    asked.every(([name, value]) => isDeepStrictEqual(project[name as keyof Project], value));
  return addToFolder(core, input, "folder", (known) => known.find(fits));
}

async function addToFolder(
  core: Core,
  input: FolderSettings,
  kind: Project["kind"],
  choose: (known: Project[]) => Project | undefined,
): Promise<Project> {
  const settings = checked(core, input);
  const project = { ...blankProject(settings.path), ...settings, kind };
  return core.store.write(async (transaction) => {
    // Trust is in the folder, and an import may have made a project for it already.
    const { items } = await listProjects(transaction.db, { path: project.path, limit: limits.pageItems });
    if (settings.name === undefined)
      project.name = nameAmongFolders(project.name, project.path, await readProjectFolders(transaction.db));
    if (project.trusted === null && items.some(({ trusted }) => trusted)) project.trusted = true;
    const untrusted = project.trusted ? items.filter(({ trusted }) => !trusted) : [];
    for (const other of untrusted) await saveTrust(transaction, { ...other, trusted: true });
    const existing = choose(items);
    if (existing) return readProject(transaction.db, existing.id);
    await saveProject(transaction, project);
    return project;
  });
}

export async function changeProject(core: Core, id: string, input: ProjectChanges): Promise<Project> {
  const changes = checked(core, parse(ProjectChanges, input));
  const project = await core.store.write(async (transaction) => {
    const before = await readProject(transaction.db, id);
    const isMoved = changes.path !== undefined && changes.path !== before.path;
    // A refusal was of the old folder, so the new one asks for itself.
    const changed = { ...before, trusted: isMoved ? before.trusted || null : before.trusted, ...changes };
    if (changes.path !== undefined) changed.standIn = null;
    await (isMoved || changed.trusted !== before.trusted ? saveTrust : saveProject)(transaction, changed);
    return changed;
  });
  // Tighter permissions must hold at once, also in a turn that is running.
  await core.workers.applySettings({ projectId: id });
  return project;
}

function checked<Changes extends ProjectChanges>({ catalog, home }: Core, changes: Changes): Changes {
  const { model, path } = changes;
  if (model) atField("model", () => catalog.find(model));
  return withoutUndefined({ ...changes, path: path && atField("path", () => resolveFolder(path, home)) });
}
