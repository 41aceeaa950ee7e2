import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { nameAmongFolders } from "../chat/distinct-names.ts";
import { given } from "../chat/given.ts";
import { limits } from "../chat/limits.ts";
import { parse } from "../chat/problem.ts";
import { type Project, ProjectChanges } from "../chat/project.ts";
import { oneLine, shorten } from "../chat/text.ts";
import { listProjects, readProject, readProjectFolders, saveProject } from "../store/projects.ts";
import { now } from "../store/schema/tables.ts";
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

export async function createProject(
  core: Core,
  input: ProjectChanges & Pick<Project, "path">,
  kind: Project["kind"],
): Promise<Project> {
  const settings = checked(core, input);
  const project = { ...blankProject(settings.path), ...settings, kind };
  await core.store.write(async (transaction) => {
    // Trust is in the folder, and an import may have made a project for it already.
    const { items } = await listProjects(transaction.db, { path: project.path, limit: limits.pageItems });
    if (settings.name === undefined)
      project.name = nameAmongFolders(project.name, project.path, await readProjectFolders(transaction.db));
    if (project.trusted === null && items.some(({ trusted }) => trusted)) project.trusted = true;
    const untrusted = project.trusted ? items.filter(({ trusted }) => !trusted) : [];
    for (const other of untrusted) await saveTrust(transaction, { ...other, trusted: true });
    await saveProject(transaction, project);
  });
  return project;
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
  if (changes.model) catalog.find(changes.model);
  const path = changes.path === undefined ? undefined : resolveFolder(changes.path, home);
  return given({ ...changes, path });
}
