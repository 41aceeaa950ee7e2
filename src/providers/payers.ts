import { messageOf } from "../base/errors.ts";
import { limits } from "../chat/limits.ts";
import { splitModelId } from "../chat/model.ts";
import type { PayerState, SignInState } from "../chat/payer.ts";
import type { Account } from "../runtimes/runtime.ts";
import type { ChatRow } from "../store/chats.ts";
import { readPlanLimits, savePlanLimits } from "../store/plan-limits.ts";
import type { Store } from "../store/store.ts";
import { limitsInForce } from "../wording/plan-limits.ts";
import type { Accounts } from "./accounts.ts";
import type { Catalog, Provider } from "./catalog.ts";

/** Asks a provider who would pay, with no turn and no database. Gives null where it has no key and knows no login. */
export async function askWhoPays(
  name: string,
  { runtime, payer, problem }: Provider,
  account: Account | null,
): Promise<PayerState | null> {
  const state = { provider: name, account: account?.name ?? null, signInCommand: null, problem: null, limits: [] };
  try {
    const answer: SignInState | undefined = (await runtime.signInState?.(account)) ?? (payer && { payer });
    return answer ? { ...state, ...answer } : null;
  } catch (error) {
    // The provider's own problem, such as a binary that is not installed, already says why.
    return problem ? null : { ...state, payer: null, problem: messageOf(error) };
  }
}

/** Asks each provider once, or once for each account if it runs on accounts. */
export async function mapAccounts(
  catalog: Catalog,
  accounts: Account[],
  ask: typeof askWhoPays,
): Promise<PayerState[]> {
  // Signing in would not help an account that only lacks its key.
  const known = accounts.filter((account) => account.apiKey || account.configFolder || account.usesUserLogin);
  const states = [...catalog.providers].flatMap(([name, provider]) =>
    (provider.runtime.capabilities.accounts ? known : [null]).map((account) => ask(name, provider, account)),
  );
  return (await Promise.all(states)).filter((state) => state !== null);
}

/** Knows who would pay on each provider and account, and what is left of each plan. */
export class Payers {
  /** An answer may take a process, so it is kept for a moment. A changed account or provider is a new key. */
  private readonly answers = new WeakMap<object, { until: number; state: Promise<PayerState | null> }>();

  constructor(
    private readonly store: Store,
    private readonly catalog: Catalog,
    private readonly accounts: Accounts,
  ) {}

  async list(): Promise<PayerState[]> {
    const accounts = (await this.accounts.list()).map(({ name }) => this.accounts.find(name));
    return mapAccounts(this.catalog, accounts, (...each) => this.stateOf(...each));
  }

  /** Tells whether a plan would cover the chat's next request. Past one of its limits, the vendor may bill it. */
  async wouldPlanCover(chat: Pick<ChatRow, "id" | "account">, model: string): Promise<boolean> {
    const { provider: name, name: modelName } = splitModelId(model);
    const provider = this.catalog.providers.get(name);
    if (!provider) return false;
    const { runtime } = provider;
    const choice = runtime.capabilities.accounts
      ? await this.accounts.choose(chat, this.catalog.describe(model))
      : null;
    if (choice?.kind === "blocked") return false;
    const state = await this.stateOf(name, provider, choice?.account ?? null);
    const counting = state?.limits.filter((limit) => modelName.includes(limit.model?.toLowerCase() ?? "")) ?? [];
    return state?.payer?.kind === "plan" && counting.every((limit) => limit.state !== "reached");
  }

  private async stateOf(name: string, provider: Provider, account: Account | null): Promise<PayerState | null> {
    const key = account ?? provider;
    let answer = this.answers.get(key);
    if (!answer || answer.until < Date.now()) {
      answer = { until: Date.now() + limits.payerAnswerMs, state: this.askAndSave(name, provider, account) };
      this.answers.set(key, answer);
    }
    const state = await answer.state;
    // A user who has just signed in looks again at once.
    if (state?.signInCommand) answer.until = 0;
    if (state?.payer?.kind !== "plan" && state?.payer?.kind !== "extra_usage") return state;
    return { ...state, limits: limitsInForce(await readPlanLimits(this.store.db, state), Date.now()) };
  }

  private async askAndSave(name: string, provider: Provider, account: Account | null): Promise<PayerState | null> {
    const state = await askWhoPays(name, provider, account);
    if (state?.limits.length)
      await this.store.write(({ db }) => savePlanLimits(db, state, state.limits), { area: "accounts" });
    return state;
  }
}
