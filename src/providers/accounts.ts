import { setTimeout as delay } from "node:timers/promises";
import type { AccountState } from "../chat/account.ts";
import { notFound } from "../chat/problem.ts";
import type { Failure } from "../runtimes/failure.ts";
import type { Account } from "../runtimes/runtime.ts";
import { deleteAccountBlock, readAccountBlocks, saveAccountBlock } from "../store/account-blocks.ts";
import { readBindings } from "../store/bindings.ts";
import type { ChatRow } from "../store/chats.ts";
import type { Store } from "../store/store.ts";
import type { Transaction } from "../store/transaction.ts";
import { type AccountChoice, chooseAccount, isInForce, nextBlock } from "./account-choice.ts";

export interface ConfiguredAccount extends Account {
  source: string;
  /** The runtime has found no login for it, and nobody has signed in since. */
  isSignedOut?(): boolean;
}

export function isUsable(account: ConfiguredAccount): boolean {
  if (account.apiKey !== null || account.configFolder !== null) return true;
  return account.usesUserLogin === true && !account.isSignedOut?.();
}

/** The configured accounts, and their stored blocks. */
export class Accounts {
  private cleared = new AbortController();

  constructor(
    private readonly store: Store,
    private configured: readonly ConfiguredAccount[],
  ) {}

  /** A turn that waits for a block to end may go on with a new account or key. */
  replace(configured: readonly ConfiguredAccount[]): void {
    this.configured = configured;
    this.lookAgain();
  }

  find(name: string): ConfiguredAccount {
    const account = this.configured.find((each) => each.name === name);
    if (!account) throw notFound("account", name);
    return account;
  }

  configFolders(): string[] {
    return this.configured.flatMap(({ configFolder }) => configFolder ?? []);
  }

  /** Prefers the chat's pinned account, and then the one that has its cache. `served` spares reading the binding. */
  async choose(
    chat: ChatRow,
    runtime: string,
    tried: ReadonlySet<string> = new Set(),
    served?: string | null,
  ): Promise<AccountChoice> {
    const { db } = this.store;
    const bound = served ?? (await readBindings(db, chat.id)).get(runtime)?.account ?? null;
    const wish = { chatId: chat.id, pinned: chat.account, bound, tried };
    return chooseAccount(this.configured.filter(isUsable), await readAccountBlocks(db), wish, Date.now());
  }

  async block(account: Account, failure: Failure): Promise<void> {
    // A running turn may still be on a key that has been replaced, whose failure says nothing of the new one.
    if (!this.configured.some(({ name, apiKey }) => name === account.name && apiKey === account.apiKey)) return;
    const save = async ({ db }: Transaction): Promise<void> => {
      const last = (await readAccountBlocks(db)).find((block) => block.account === account.name);
      await saveAccountBlock(db, nextBlock(account, failure, last, Date.now()));
    };
    return this.store.write(save, { area: "accounts", retryTransient: true });
  }

  /** Ends the run of blocks. One that another chat earned while this turn ran stays. */
  async succeeded(account: Account): Promise<void> {
    const last = (await readAccountBlocks(this.store.db)).find((block) => block.account === account.name);
    const isDisproved = last?.kind === "overload" || last?.kind === "login";
    if (last && (isDisproved || !isInForce(last, account, Date.now()))) await this.unblock(account.name);
  }

  async unblock(name: string): Promise<void> {
    this.find(name);
    await this.store.write(({ db }) => deleteAccountBlock(db, name), { area: "accounts", retryTransient: true });
    this.lookAgain();
  }

  /** Ends the waits for a block, as after another server has cleared one. */
  lookAgain(): void {
    this.cleared.abort();
    this.cleared = new AbortController();
  }

  /** Resolves at that time, when a block is cleared, or when the signal aborts. */
  async waitUntil(time: string, signal: AbortSignal): Promise<void> {
    const either = AbortSignal.any([signal, this.cleared.signal]);
    await delay(Math.max(1, Date.parse(time) - Date.now()), null, { signal: either }).catch(() => {});
  }

  async list(): Promise<AccountState[]> {
    const blocks = await readAccountBlocks(this.store.db);
    return this.configured.map((account) => {
      const block = blocks.find((each) => isInForce(each, account, Date.now()));
      const state = !isUsable(account) ? "no_key" : block ? "blocked" : "ready";
      const { name, source } = account;
      return { name, source, state, blockedBy: block?.kind ?? null, blockedUntil: block?.until ?? null };
    });
  }
}
