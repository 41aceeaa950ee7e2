import { setTimeout as delay } from "node:timers/promises";
import type { AccountState } from "../chat/account.ts";
import type { Model } from "../chat/model.ts";
import { notFound } from "../chat/problem.ts";
import type { Failure } from "../runtimes/failure.ts";
import type { Account } from "../runtimes/runtime.ts";
import {
  type AccountBlock,
  deleteAccountBlock,
  deleteBlocksOf,
  readAccountBlocks,
  saveAccountBlock,
} from "../store/account-blocks.ts";
import { readBindings } from "../store/bindings.ts";
import type { ChatRow } from "../store/chats.ts";
import type { Store } from "../store/store.ts";
import type { Transaction } from "../store/transaction.ts";
import { type AccountChoice, byWeight, chooseAccount, holdsFor, isInForce, nextBlock } from "./account-choice.ts";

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
    chat: Pick<ChatRow, "id" | "account">,
    model: Pick<Model, "id" | "provider">,
    tried: ReadonlySet<string> = new Set(),
    served?: string | null,
  ): Promise<AccountChoice> {
    const { db } = this.store;
    const bound = served ?? (await readBindings(db, chat.id)).get(model.provider)?.account ?? null;
    const wish = { chatId: chat.id, model: model.id, pinned: chat.account, bound, tried };
    return chooseAccount(this.configured.filter(isUsable), await readAccountBlocks(db), wish, Date.now());
  }

  /** Tells whether a turn on this account could move to another one now. */
  async hasOtherThan(name: string, model: string): Promise<boolean> {
    const others = this.configured.filter((each) => each.name !== name && isUsable(each));
    const blocks = others.length > 0 ? await readAccountBlocks(this.store.db) : [];
    return others.some((each) => !blocks.some((block) => holdsFor(block, model) && isInForce(block, each, Date.now())));
  }

  async block(account: Account, model: string, failure: Failure): Promise<void> {
    // Nobody says which model a subagent ran on.
    if (failure.scope === "subagent") return;
    // A running turn may still be on a key that has been replaced, whose failure says nothing of the new one.
    if (!this.configured.some(({ name, apiKey }) => name === account.name && apiKey === account.apiKey)) return;
    const save = async ({ db }: Transaction): Promise<void> => {
      await saveAccountBlock(db, nextBlock(account, model, failure, await readAccountBlocks(db), Date.now()));
    };
    return this.store.write(save, { area: "accounts", retryTransient: true });
  }

  /** Ends the run of blocks. One that another chat earned while this turn ran stays. */
  async succeeded(account: Account, model: string): Promise<void> {
    const isOver = (block: AccountBlock): boolean =>
      block.kind === "overload" || !isInForce(block, account, Date.now());
    const over = (await readAccountBlocks(this.store.db)).filter(
      (block) => block.account === account.name && holdsFor(block, model) && isOver(block),
    );
    for (const block of over)
      await this.store.write(({ db }) => deleteAccountBlock(db, block), { area: "accounts", retryTransient: true });
    if (over.length > 0) this.lookAgain();
  }

  async unblock(name: string): Promise<void> {
    this.find(name);
    await this.store.write(({ db }) => deleteBlocksOf(db, name), { area: "accounts", retryTransient: true });
    this.lookAgain();
  }

  /** Ends the waits for a block, as after another server has cleared one. */
  lookAgain(): void {
    this.cleared.abort();
    this.cleared = new AbortController();
  }

  /** Gives a wait that ends at its time, when its signal aborts, or once any block has been cleared since this call. */
  watchBlocks(): (time: string, signal: AbortSignal) => Promise<void> {
    const cleared = this.cleared.signal;
    return async (time, signal) => {
      const either = AbortSignal.any([signal, cleared]);
      await delay(Math.max(1, Date.parse(time) - Date.now()), null, { signal: either }).catch(() => {});
    };
  }

  async list(): Promise<AccountState[]> {
    const blocks = await readAccountBlocks(this.store.db);
    return this.configured.map((account) => {
      const inForce = blocks.filter((each) => isInForce(each, account, Date.now())).sort(byWeight);
      const block = inForce.find(({ model }) => model === null) ?? inForce[0];
      const blockedModels = block?.model ? inForce.flatMap(({ model }) => model ?? []) : null;
      const state = !isUsable(account) ? "no_key" : block ? "blocked" : "ready";
      const { name, source } = account;
      return { name, source, state, blockedBy: block?.kind ?? null, blockedUntil: block?.until ?? null, blockedModels };
    });
  }
}
