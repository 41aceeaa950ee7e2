import type { Loaded, LoadedItem, ServerReport } from "../chat/loaded.ts";
import { splitModelId } from "../chat/model.ts";
import type { Project } from "../chat/project.ts";
import { setupScopeOf } from "../workspace/chat-context.ts";
import { workingFolderOf } from "../workspace/folders.ts";
import { checkTrust } from "../workspace/trust.ts";
import type { ProjectDeps } from "./deps.ts";

/** Lists what a project's agents load: first on the provider of its new chats, then on each other one that is ready. */
export async function readLoaded(deps: ProjectDeps, project: Project): Promise<Loaded> {
  const { catalog, serverStates } = deps;
  const place = { project, folder: workingFolderOf(project) };
  const scope = setupScopeOf(deps, place, (await checkTrust(deps, place)).untrusted);
  const usual = splitModelId(project.model ?? catalog.defaultModel()).provider;
  const shown = [...catalog.providers]
    .filter(([name, { problem }]) => name === usual || !problem)
    .sort(([a], [b]) => Number(b === usual) - Number(a === usual));
  const providers = shown.map(async ([provider, { runtime }]) => {
    const reports = serverStates.of(project.id, runtime.id);
    const items = (await runtime.loaded?.(scope)) ?? [];
    return { provider, items: items.map((item) => withReport(item, reports.get(item.name))) };
  });
  return { providers: await Promise.all(providers) };
}

/** A binary may quote a server's address in its cause, and all but the host of that may be a secret. */
function withReport(item: LoadedItem, report: ServerReport | undefined): LoadedItem {
  if (item.state !== "not_started" || !report) return item;
  const detail = report.detail?.replace(/(\w+:\/\/)(?:[^\s/]*@)?([^\s/?#]*)\S*/g, "$1$2");
  return { ...item, state: report.state, detail };
}
