import { isWider, narrower } from "../chat/permissions.ts";
import type { Permissions, Project } from "../chat/project.ts";
import type { TurnTerms } from "../chat/starter.ts";
import type { TurnSettings } from "../runtimes/runtime.ts";
import { findTurnRow } from "../store/automation/activity.ts";
import { findChild } from "../store/automation/children.ts";
import { readPartInRootRun } from "../store/automation/root-runs.ts";
import { readProject } from "../store/projects.ts";
import type { Database } from "../store/schema/tables.ts";
import type { TurnRow } from "../store/turns.ts";
import { type ChatContext, readChatContext } from "./chat-context.ts";

// What a turn may do is worked out anew from these columns each time, so no change has to find and rewrite turns.

export type Terms = Pick<
  TurnRow,
  "chatId" | "origin" | "permissions" | "budgetUsd" | "errandId" | "beganIn" | "chatPermissions" | "startPermissions"
>;

/**
 * Reads the context of a turn that is under way. One whose chat has moved still works in the old folder, and obeys
 * both.
 */
export async function readTurnContext(db: Database, terms: Terms): Promise<ChatContext> {
  const ofChat = await readChatContext(db, terms.chatId);
  if (!hasMoved(terms, ofChat)) return withTerms(db, ofChat, terms);
  const origin = await findOrigin(db, terms);
  // Nobody knows any more what an erased project allowed.
  const unknown = { ...ofChat.project, permissions: narrower(terms.startPermissions ?? "ask", "ask"), allowRules: [] };
  const project = stricterOf(origin ?? unknown, ofChat.project);
  return withTerms(db, { ...ofChat, project, permissions: ofChat.chat.permissions ?? project.permissions }, terms);
}

export type TurnRules = Omit<TurnSettings, "model">;

/** Reads what a turn that is under way may do now. `earlier` is what it was last given. */
export async function readTurnRules(db: Database, terms: Terms, earlier: TurnRules | null): Promise<TurnRules> {
  const context = await readTurnContext(db, terms);
  const { allowRules, denyRules } = context.project;
  // The project that the agent works in may have been erased since, and its rules with it.
  const kept = hasMoved(terms, context) ? (earlier?.denyRules ?? []) : [];
  return { permissions: context.permissions, allowRules, denyRules: [...new Set([...kept, ...denyRules])] };
}

/** Reads the context of a turn that is about to start, and so will work where its chat is now. */
export async function readStartContext(db: Database, terms: Terms): Promise<ChatContext> {
  const ofChat = await readChatContext(db, terms.chatId);
  return withTerms(db, ofChat, { ...terms, ...termsIn(ofChat, terms) });
}

/** A turn that was sent before a move takes into the new project no more than it had. */
export function termsIn(context: ChatContext, terms: Terms): Pick<Terms, "beganIn" | "permissions"> {
  const { chat, project } = context;
  if (!hasMoved(terms, context)) return { beganIn: project.id, permissions: terms.permissions };
  const ofChat = chat.permissions ?? project.permissions;
  const had = terms.permissions ?? terms.chatPermissions ?? ofChat;
  const follows = terms.permissions === null && !isWider(ofChat, had);
  return { beganIn: project.id, permissions: follows ? null : narrower(had, ofChat) };
}

/** Returns the project that a turn began in, unless that is unknown or erased. */
export async function findOrigin(db: Database, { beganIn }: Terms): Promise<Project | undefined> {
  const row = beganIn && (await db.selectFrom("projects").select("id").where("id", "=", beganIn).executeTakeFirst());
  return row ? readProject(db, row.id) : undefined;
}

/** Returns the terms of a turn that repeats another: no wider permissions and no larger budget than that one had. */
export async function readRetryTerms(db: Database, chatId: string, old: TurnRow, given: TurnTerms): Promise<TurnTerms> {
  // An imported turn, or one of an older release, has no record. A person's then follows the chat.
  const had = old.startPermissions ?? old.permissions ?? old.chatPermissions ?? (old.startedBy ? "ask" : "allow");
  const most = narrower(had, await readCeiling(db, old));
  const wanted = given.permissions ?? (await readChatContext(db, chatId)).permissions;
  const follows = !given.permissions && !old.permissions && !old.startedBy && !isWider(wanted, most);
  const first = old.errandId === null ? undefined : await findTurnRow(db, old.errandId);
  const budgets = [given.budgetUsd, old.budgetUsd, first?.budgetUsd].flatMap((usd) => usd ?? []);
  return {
    ...given,
    permissions: follows ? null : narrower(wanted, most),
    budgetUsd: budgets.length > 0 ? Math.min(...budgets) : null,
  };
}

export function hasMoved({ beganIn }: Terms, { project }: ChatContext): boolean {
  return beganIn !== null && beganIn !== project.id;
}

async function withTerms(db: Database, ofChat: ChatContext, terms: Terms): Promise<ChatContext> {
  const permissions = narrower(ownPermissions(terms, ofChat.permissions), await readCeiling(db, terms));
  return { ...ofChat, permissions, isCurator: terms.origin === "curator" };
}

/** A turn's own permissions may be wider than its chat's, but only until someone narrows the chat. */
function ownPermissions({ origin, permissions, chatPermissions }: Terms, ofChat: Permissions): Permissions {
  if (permissions === null) return ofChat;
  // A host's turn has permissions of its own only when all its tools are the host's, which nobody here approves.
  const wasNarrowed = origin !== "host" && chatPermissions !== null && isWider(chatPermissions, ofChat);
  return wasNarrowed ? narrower(permissions, ofChat) : permissions;
}

/** Returns what the chat above this one in the root run may do now, which is in turn bound by the one above that. */
async function readCeiling(db: Database, { chatId, errandId }: Terms): Promise<Permissions> {
  const child = errandId === null ? undefined : await findChild(db, chatId);
  const part = child && errandId && (await readPartInRootRun(db, child.parentId, errandId));
  return part ? (await readTurnContext(db, part)).permissions : "allow";
}

function stricterOf(origin: Project, present: Project): Project {
  const isAllowedHere = (rule: string): boolean => present.permissions === "allow" || present.allowRules.includes(rule);
  return {
    ...present,
    permissions: narrower(origin.permissions, present.permissions),
    allowRules: origin.allowRules.filter(isAllowedHere),
    denyRules: [...new Set([...origin.denyRules, ...present.denyRules])],
    sandbox: origin.sandbox || present.sandbox,
    userSetup: origin.userSetup && present.userSetup,
  };
}
