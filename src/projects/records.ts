import { isDeepStrictEqual } from "node:util";
import { withoutUndefined } from "../base/without-undefined.ts";
import { limits } from "../chat/limits.ts";
import { atField, parse } from "../chat/problem.ts";
import { type Project, ProjectChanges } from "../chat/project.ts";
import { defaultProject, listProjects, readProject, readProjectFolders, saveProject } from "../store/projects.ts";
import { nameAmongFolders } from "../wording/distinct-names.ts";
import { resolveFolder } from "../workspace/folders.ts";
import { saveTrust } from "../workspace/trust.ts";
import type { ProjectDeps } from "./deps.ts";

type FolderSettings = ProjectChanges & Pick<Project, "path">;

export function createProject(deps: ProjectDeps, input: FolderSettings, kind: Project["kind"]): Promise<Project> {
  return addToFolder(deps, input, kind, () => undefined);
}

/**
 * Returns the folder's project, which is made if there is none. Settings that differ from an existing project's get a
 * project of their own: ignoring them would break a promise to this caller, and applying them one to that project's
 * chats.
 */
export function findOrCreateProject(deps: ProjectDeps, input: FolderSettings): Promise<Project> {
  const { path: _, trusted, ...settings } = withoutUndefined(input);
  const asked = Object.entries(trusted === false ? { ...settings, trusted } : settings);
  const fits = (project: Project): boolean =>
    asked.every(([name, value]) => isDeepStrictEqual(project[name as keyof Project], value));
  return addToFolder(deps, input, "folder", (known) => known.find(fits));
}

async function addToFolder(
  deps: ProjectDeps,
  input: FolderSettings,
  kind: Project["kind"],
  choose: (known: Project[]) => Project | undefined,
): Promise<Project> {
  const settings = checked(deps, input);
  const project = { ...defaultProject(settings.path), ...settings, kind };
  return deps.store.write(
    async (transaction) => {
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
    },
    { installation: true },
  );
}

export async function changeProject(deps: ProjectDeps, id: string, input: ProjectChanges): Promise<Project> {
  const changes = checked(deps, parse(ProjectChanges, input));
  const project = await deps.store.write(
    async (transaction) => {
      const before = await readProject(transaction.db, id);
      const isMoved = changes.path !== undefined && changes.path !== before.path;
      // A refusal was of the old folder, so the new one asks for itself.
      const changed = { ...before, trusted: isMoved ? before.trusted || null : before.trusted, ...changes };
      if (changes.path !== undefined) changed.standIn = null;
      await (isMoved || changed.trusted !== before.trusted ? saveTrust : saveProject)(transaction, changed);
      return changed;
    },
    { installation: true },
  );
  // Tighter permissions must hold at once, also in a turn that is running.
  await deps.control.applySettings({ projectId: id });
  return project;
}

function checked<Changes extends ProjectChanges>({ catalog, home }: ProjectDeps, changes: Changes): Changes {
  const { model, path } = changes;
  if (model) atField("model", () => catalog.find(model));
  return withoutUndefined({ ...changes, path: path && atField("path", () => resolveFolder(path, home)) });
}
