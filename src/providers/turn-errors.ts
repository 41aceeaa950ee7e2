import { messageOf } from "../base/errors.ts";
import { shorten } from "../base/text.ts";
import { Problem } from "../chat/problem.ts";
import type { TurnError } from "../chat/turn.ts";
import type { Failure, FailureKind } from "../runtimes/failure.ts";
import type { AccountBlock } from "../store/account-blocks.ts";
import { interruption } from "../store/log.ts";
import { problemOfStore } from "../store/trouble.ts";
import { shellWord } from "../wording/command-hints.ts";
import { blocksAccount } from "./account-choice.ts";

const wording: Record<FailureKind, { what: string; remedy: string }> = {
  limit: { what: "is at a rate or usage limit", remedy: "Wait for the limit to end, or go on with another model." },
  billing: { what: "is out of credit, or at a spend limit", remedy: "Add credit or raise the limit, then retry." },
  barred: { what: "refused access", remedy: "Check the key's organisation and permissions with the provider." },
  authentication: {
    what: "refused the API key",
    remedy: "Give it a valid key in Settings, and retry.",
  },
  login: { what: "is not signed in, or its login has expired", remedy: "Sign in again, then retry." },
  overload: { what: "is overloaded or failing", remedy: "Retry in a moment, or choose another model." },
  connection: {
    what: "could not be reached, or broke off",
    remedy: "Check the network and the provider's URL, then retry.",
  },
  timeout: { what: "stalled", remedy: "Retry, or choose another model." },
  rejected: { what: "refused the conversation", remedy: "Rewind to an earlier turn, or choose another model." },
  too_long: {
    what: "cannot fit this into the model's window",
    remedy: "Shorten the prompt, or choose a larger model.",
  },
  process: { what: "lost its agent process", remedy: "Retry. If it happens again, run `throughline doctor`." },
  attribution: {
    what: "sent output that matched no prompt of this chat",
    remedy: "Retry: the agent will start afresh.",
  },
  loop: {
    what: "went in circles",
    remedy: "Tell the agent what to do differently, or choose another model.",
  },
  other: { what: "failed", remedy: "Retry, or choose another model." },
};

export function errorOfFailure(failure: Failure, provider: string, account: string | null): TurnError {
  const { kind, detail, remedy = wording[kind].remedy } = failure;
  const { what } = wording[kind];
  const who = account ? `Provider '${provider}' (account '${account}')` : `Provider '${provider}'`;
  const words = shorten(detail.trim(), 600).replace(/\.$/, "");
  const error = { detail: `${who} ${what}${words ? `: ${words}` : ""}.`, remedy };
  // An overloaded account is still tried when no other is free.
  return account && kind !== "overload" && blocksAccount({ kind, detail })
    ? { ...error, blockedAccount: account }
    : error;
}

/** Offers to go on from where a limit or a lack of credit ended the turn, which repeats none of its tools. */
export function withContinuation(error: TurnError, kind: string, resetsAt: string | null): TurnError {
  if (kind === "billing") return { ...error, canContinue: true };
  return kind === "limit" ? { ...error, canContinue: true, ...(resetsAt && { resetsAt }) } : error;
}

/** Builds the error for a turn that no account can take. `block` is the one that ends first. */
export function errorOfBlock(block: AccountBlock, provider: string, lastError?: TurnError): TurnError {
  const ofBlock = errorOfFailure({ kind: block.kind as FailureKind, detail: "" }, provider, block.account);
  // Such a block lifts by itself, and the failure has named the way to sign in.
  if (block.kind === "login") return lastError?.blockedAccount === block.account ? lastError : ofBlock;
  const { detail } = lastError ?? ofBlock;
  const { remedy } = ofBlock;
  if (block.until === null) {
    const command = `\`throughline accounts unblock ${shellWord(block.account)}\``;
    const again = `To try the same key again, unblock the account in the app or with ${command}.`;
    return { detail, remedy: `${remedy} ${again}`, blockedAccount: block.account };
  }
  return {
    detail: `${detail} Every account is blocked${block.model ? " for this model" : ""}, the first until ${block.until}.`,
    remedy: `${remedy} A project that is set to wait for limits goes on by itself.`,
    blockedAccount: block.account,
  };
}

export function errorOfException(error: unknown): TurnError {
  const problem = error instanceof Problem ? error : problemOfStore(error);
  if (problem) return { detail: problem.detail, remedy: problem.remedy };
  return {
    detail: `Throughline could not run the turn: ${messageOf(error)}.`,
    remedy: "Retry, and see the server's log.",
  };
}

/** Builds the error for an agent that had started, and so was cut off as by a crash of the server. */
export function lossOfAgent({ detail }: TurnError): TurnError {
  return { detail, remedy: interruption.remedy };
}

export function loginInSandbox(account: string): Problem {
  const detail = `Account '${account}' has a config folder, whose login and hooks a sandboxed agent must not reach.`;
  return new Problem("conflict", detail, "Pin the chat to an account with only an API key.");
}
