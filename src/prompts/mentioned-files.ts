import { readdir } from "node:fs/promises";
import { messageOf } from "../base/errors.ts";
import { expandHome } from "../base/home.ts";
import { limits } from "../chat/limits.ts";
import type { FileBlock } from "../chat/message.ts";
import { decide, guardsOf, type Policy } from "../runtimes/permissions/policy.ts";
import { readPolicy } from "../runtimes/permissions/settings-files.ts";
import { showLines } from "../runtimes/tools/read.ts";
import { isGuarded, locate, type ResolvedPath } from "../runtimes/tools/resolved-path.ts";
import { readStart } from "../runtimes/tools/text-file.ts";
import { takeLines } from "../runtimes/tools/tool.ts";
import type { Store } from "../store/store.ts";
import type { Mention } from "../text/mentions.ts";
import { binaryTypes, mediaTypeOf, storeAttachment } from "../workspace/attachments.ts";
import type { Machine } from "../workspace/chat-context.ts";
import { type ChatContext, ruleSourcesOf } from "../workspace/chat-context.ts";

export interface FileDeps extends Machine {
  store: Store;
  /** Takes our keys out of a text, even those that are too short to be redacted elsewhere. */
  redact(text: string): string;
}

/** Reads and stores what a prompt's mentions name. One that names nothing is only a word, and gets no refusal. */
export async function readMentionedFiles(
  deps: FileDeps,
  context: ChatContext,
  mentions: readonly Mention[],
): Promise<{ files: FileBlock[]; refusals: string[] }> {
  const files: FileBlock[] = [];
  const refusals: string[] = [];
  for (const mention of mentions) {
    const path = mention.path === "~" ? "~" : expandHome(mention.path, deps.home);
    const target = await locate(context.folder, path).catch(() => null);
    if (!target?.exists) continue;
    try {
      if (files.length === limits.filesPerPrompt) throw new Error(`A prompt takes at most ${files.length} files.`);
      const content = await contentOf(deps, target, mention, policyThatAllows(deps, context, target));
      files.push({ ...(await storeAttachment(deps.store, content, mention.name)), mentioned: true });
    } catch (error) {
      refusals.push(`\`@${mention.name}\` was not attached. ${messageOf(error)}`);
    }
  }
  return { files, refusals };
}

/** Naming a file is the owner's leave to read it, but overrides neither a deny rule nor the sandbox. Throws the cause. */
function policyThatAllows(deps: FileDeps, { project, folder, permissions }: ChatContext, target: ResolvedPath): Policy {
  if (project.sandbox && target.inFolder === null) throw new Error("It is outside the sandbox's folder.");
  const scope = { bound: { folder }, ruleSources: ruleSourcesOf(deps, project) };
  const policy = readPolicy(scope, { permissions, allowRules: [], denyRules: project.denyRules });
  if (decide("Read", { kind: "read", target }, policy).kind === "refuse") throw new Error("A deny rule covers it.");
  return policy;
}

async function contentOf(
  { redact }: FileDeps,
  target: ResolvedPath,
  { lines }: Mention,
  policy: Policy,
): Promise<Uint8Array> {
  if (target.isFolder) return Buffer.from(await listFolder(target, policy));
  const start = await readStart(target.path);
  if (!binaryTypes.includes(mediaTypeOf(start.bytes) ?? "")) {
    const limit = lines && Math.max(1, lines.last - lines.first + 1);
    // Whoever may read the chat can download the copy.
    return Buffer.from(redact(await showLines(target.path, start, Math.max(1, lines?.first ?? 1), limit)));
  }
  if (!start.whole) throw new Error("It is too large.");
  return start.bytes;
}

async function listFolder(target: ResolvedPath, policy: Policy): Promise<string> {
  const guard = guardsOf(policy).read;
  const entries = (await readdir(target.path, { withFileTypes: true })).filter(
    ({ name }) => !isGuarded(target, name, guard),
  );
  const { taken, more } = await takeLines(entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : "")).sort());
  return ["[A folder. It holds these:]", ...taken, ...(more ? ["[The list goes on.]"] : [])].join("\n");
}
