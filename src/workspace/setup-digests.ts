import { digest } from "../base/digest.ts";
import { sortKeys } from "../base/sort-keys.ts";
import type { SessionSetup } from "../chat/binding.ts";
import type { Runtime, SetupScope } from "../runtimes/runtime.ts";
import type { ChatContext } from "./chat-context.ts";

/** Gives digests of the tools and options that a chat's next session would have. A feature may add a `toolset`. */
export async function setupDigestsOf(
  runtime: Runtime,
  scope: SetupScope,
  { project, clientTools }: Pick<ChatContext, "project" | "clientTools">,
  toolset: { digest: string } | undefined,
): Promise<Pick<SessionSetup, "toolsDigest" | "optionsDigest">> {
  let { toolsDigest, optionsDigest } = await runtime.digests(scope);
  if (clientTools) toolsDigest = digest(clientTools.builtInTools && toolsDigest, sortKeys(clientTools.tools));
  if (toolset) toolsDigest = digest(toolsDigest, toolset.digest);
  if (scope.untrusted) optionsDigest = digest(optionsDigest, project.sandbox, scope.untrusted);
  else if (project.sandbox) optionsDigest = digest(optionsDigest, "sandbox");
  if (!project.userSetup) optionsDigest = digest(optionsDigest, "no user set-up");
  return { toolsDigest, optionsDigest };
}
