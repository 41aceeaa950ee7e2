import { digest } from "../base/digest.ts";
import { limits } from "../chat/limits.ts";
import type { Failure, FailureKind } from "../runtimes/failure.ts";
import type { Account } from "../runtimes/runtime.ts";
import type { AccountBlock } from "../store/account-blocks.ts";

interface AccountWish {
  chatId: string;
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

export function chooseAccount(
  accounts: readonly Account[],
  blocks: readonly AccountBlock[],
  { chatId, pinned, bound, tried }: AccountWish,
  now: number,
): AccountChoice {
  // Rendezvous hashing spreads new chats evenly, and an added account takes none from the others' ranks.
  const rank = ({ name }: Account): string =>
    name === pinned ? "0" : name === bound ? "1" : `2${digest(chatId, name)}`;
  const ranked = accounts.toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1));
  const blockOf = (account: Account): AccountBlock | undefined =>
    blocks.find((block) => isInForce(block, account, now));

  const account =
    ranked.find((each) => !blockOf(each) && !tried.has(each.name)) ??
    ranked.find((each) => blockOf(each)?.kind === "overload") ??
    // A cloud's credentials are renewed where we cannot see it, so only another try can tell.
    ranked.find((each) => blockOf(each)?.kind === "login" && !tried.has(each.name));
  if (account) return { kind: "use", account };
  const end = ({ until }: AccountBlock): number => (until === null ? Number.MAX_SAFE_INTEGER : Date.parse(until));
  return { kind: "blocked", block: ranked.flatMap((each) => blockOf(each) ?? []).sort((a, b) => end(a) - end(b))[0] };
}

const blocking: readonly FailureKind[] = ["limit", "billing", "barred", "authentication", "login", "overload"];

export function blocksAccount(failure: Failure): boolean {
  return blocking.includes(failure.kind);
}

export function nextBlock(
  account: Account,
  failure: Failure,
  last: AccountBlock | undefined,
  now: number,
): AccountBlock {
  const inForce = last && isInForce(last, account, now);
  // Chats that meet one limit together are one block, and an overload must not lift a block that counts.
  if (inForce && (failure.kind === "overload" || (last.kind === failure.kind && !failure.retryAfterMs))) return last;
  const streak = last && last.keyDigest === keyDigest(account, last.kind) ? last.streak + 1 : 1;
  const waitMs = Math.min(failure.retryAfterMs ?? limits.firstBlockMs * 2 ** (streak - 1), limits.longestBlockMs);
  const until =
    failure.kind === "authentication" || failure.kind === "login" ? null : new Date(now + waitMs).toISOString();
  return { account: account.name, kind: failure.kind, until, streak, keyDigest: keyDigest(account, failure.kind) };
}
