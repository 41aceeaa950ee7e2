import { digest } from "../base/digest.ts";
import { limits } from "../chat/limits.ts";
import { withoutDate } from "../chat/model.ts";
import { type Failure, type FailureKind, isUsageLimit } from "../runtimes/failure.ts";
import type { Account } from "../runtimes/runtime.ts";
import type { AccountBlock } from "../store/account-blocks.ts";

interface AccountWish {
  chatId: string;
  model: string;
  pinned: string | null;
  bound: string | null;
  /** The accounts that have already failed in this turn. */
  tried: ReadonlySet<string>;
}

export type AccountChoice =
  | { kind: "use"; account: Account }
  /** `block` is the one that ends first. There is none when every account was tried and its block is over already. */
  | { kind: "blocked"; block: AccountBlock | undefined };

function keyDigest({ apiKey, configFolder, loginStamp }: Account, kind: string): string {
  return kind === "login" ? digest(apiKey, configFolder, loginStamp?.()) : digest(apiKey, configFolder);
}

/** A block ends with its time, or when the key or login that earned it is replaced. */
export function isInForce(block: AccountBlock, account: Account, now: number): boolean {
  const isOver = block.until !== null && Date.parse(block.until) <= now;
  return block.account === account.name && block.keyDigest === keyDigest(account, block.kind) && !isOver;
}

export function holdsFor(block: AccountBlock, model: string): boolean {
  return block.model === null || block.model === withoutDate(model);
}

const end = ({ until }: AccountBlock): number => (until === null ? Number.MAX_SAFE_INTEGER : Date.parse(until));

/** Of an account's blocks, the one that counts comes first: it is no mere overload, and it ends last. */
export function byWeight(a: AccountBlock, b: AccountBlock): number {
  return Number(a.kind === "overload") - Number(b.kind === "overload") || end(b) - end(a);
}

export function chooseAccount(
  accounts: readonly Account[],
  blocks: readonly AccountBlock[],
  { chatId, model, pinned, bound, tried }: AccountWish,
  now: number,
): AccountChoice {
  // Rendezvous hashing spreads new chats evenly, and an added account takes none from the others' ranks.
  const rank = ({ name }: Account): string =>
    name === pinned ? "0" : name === bound ? "1" : `2${digest(chatId, name)}`;
  const ranked = accounts.toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1));
  const blockOf = (account: Account): AccountBlock | undefined =>
    blocks.filter((block) => holdsFor(block, model) && isInForce(block, account, now)).sort(byWeight)[0];

  const account =
    ranked.find((each) => !blockOf(each) && !tried.has(each.name)) ??
    ranked.find((each) => blockOf(each)?.kind === "overload" && !tried.has(each.name)) ??
    // A cloud's credentials are renewed where we cannot see it, so only another try can tell.
    ranked.find((each) => blockOf(each)?.kind === "login" && !tried.has(each.name));
  if (account) return { kind: "use", account };
  return { kind: "blocked", block: ranked.flatMap((each) => blockOf(each) ?? []).sort((a, b) => end(a) - end(b))[0] };
}

const blocking: readonly FailureKind[] = ["limit", "billing", "barred", "authentication", "login", "overload"];

export function blocksAccount(failure: Failure): boolean {
  return blocking.includes(failure.kind);
}

/** Rate limits and overloads are per model. So is a usage limit that names a family of models. */
function isPerModel(failure: Failure): boolean {
  if (failure.scope) return failure.scope === "model";
  if (isUsageLimit(failure)) return /opus|sonnet|haiku/i.test(failure.detail);
  return failure.kind === "limit" || failure.kind === "overload";
}

/** Gives the block that a failure earns. `blocks` are those that are stored. */
export function nextBlock(
  account: Account,
  modelId: string,
  failure: Failure,
  blocks: readonly AccountBlock[],
  now: number,
): AccountBlock {
  const model = isPerModel(failure) ? withoutDate(modelId) : null;
  const last = blocks.find((block) => block.account === account.name && block.model === model);
  const inForce = last && isInForce(last, account, now);
  // Chats that meet one limit together are one block, and an overload must not lift a block that counts.
  if (inForce && (failure.kind === "overload" || (last.kind === failure.kind && !failure.retryAfterMs))) return last;
  const streak = last && last.keyDigest === keyDigest(account, last.kind) ? last.streak + 1 : 1;
  const waitMs = blockMsOf(failure, streak);
  const until =
    failure.kind === "authentication" || failure.kind === "login" ? null : new Date(now + waitMs).toISOString();
  return {
    account: account.name,
    model,
    kind: failure.kind,
    until,
    streak,
    keyDigest: keyDigest(account, failure.kind),
  };
}

export function blockMsOf({ retryAfterMs }: Failure, streak = 1): number {
  if (retryAfterMs !== undefined) return Math.min(retryAfterMs, limits.longestNamedWaitMs);
  return Math.min(limits.firstBlockMs * 2 ** (streak - 1), limits.longestBlockMs);
}
