import type { IncomingMessage, ServerResponse } from "node:http";
import { sendJson } from "../delivery.ts";
import type { ChatgptPlan } from "../types.ts";

// The paths, fields and headers are those that Codex's source reads: its crates login, backend-client and codex-api.

const accountId = "dummy-account";

export const chatgptResponses = /^\/backend-api\/codex\/responses$/;

/** Plays ChatGPT's backend and its token service for a Codex that is signed in. */
export class ChatgptBackend {
  readonly plan: ChatgptPlan;
  private refreshes = 0;

  constructor(now: number) {
    const inMinutes = (minutes: number): number => Math.floor(now / 1000) + minutes * 60;
    this.plan = {
      type: "plus",
      primary: { usedPercent: 12, windowMinutes: 300, resetsAt: inMinutes(120) },
      secondary: { usedPercent: 34, windowMinutes: 10_080, resetsAt: inMinutes(4000) },
      hasCredits: false,
      isRevoked: false,
    };
  }

  /** Gives the text of an auth.json. */
  login(expiresAt: number): string {
    const tokens = { ...this.tokens(expiresAt), account_id: accountId };
    return JSON.stringify({ auth_mode: "chatgpt", tokens, last_refresh: new Date().toISOString() });
  }

  /** Resolves with false for a request that it leaves to others. A model request only gets its headers here. */
  async serve(request: IncomingMessage, response: ServerResponse): Promise<boolean> {
    const { pathname } = new URL(request.url ?? "/", "http://127.0.0.1");
    const isRefresh = pathname === "/oauth/token";
    if (!isRefresh && !pathname.startsWith("/backend-api/")) return false;
    const answer = (status: number, body: object): true => {
      sendJson(response, status, body);
      return true;
    };
    if (isRefresh) {
      const body = Buffer.concat(await request.toArray()).toString();
      // A refresh token works once.
      const isReused = !body.includes(this.tokens(0).refresh_token);
      if (this.plan.isRevoked || isReused)
        return answer(401, { error: { code: isReused ? "refresh_token_reused" : "refresh_token_invalidated" } });
      this.refreshes++;
      return answer(200, this.tokens(Date.now() + 24 * 3600_000));
    }
    if (this.plan.isRevoked) return answer(401, { error: { code: "token_invalidated", message: "Sign in again." } });
    if (chatgptResponses.test(pathname)) {
      for (const [name, value] of Object.entries(this.limitHeaders())) response.setHeader(name, value);
      const { type, primary, secondary, hasCredits } = this.plan;
      const reached = [secondary, primary].find(({ usedPercent }) => usedPercent >= 100);
      if (!reached || hasCredits) return false;
      const message = "The usage limit has been reached";
      const error = { type: "usage_limit_reached", message, plan_type: type, resets_at: reached.resetsAt };
      await request.toArray();
      return answer(429, { error });
    }
    if (pathname.endsWith("/wham/usage")) return answer(200, this.usage());
    if (pathname.endsWith("/codex/models")) return answer(200, { models: [] });
    if (!pathname.endsWith("/wham/accounts/check")) return false;
    // Codex accepts only an https origin, and uses it only for a provider on the origin of `chatgpt_base_url`.
    const origin = `https://${request.headers.host}`;
    const account = { id: accountId, workspace_backend_origin: origin, account_routing_override: "NO_CONSTRAINT" };
    return answer(200, { accounts: [account] });
  }

  private tokens(expiresAt: number): { id_token: string; access_token: string; refresh_token: string } {
    const auth = { chatgpt_plan_type: this.plan.type, chatgpt_account_id: accountId, chatgpt_user_id: "dummy-user" };
    const claims = { exp: Math.floor(expiresAt / 1000), "https://api.openai.com/auth": auth };
    const parts = [JSON.stringify({ alg: "none" }), JSON.stringify(claims), `dummy-${this.refreshes}`];
    const token = parts.map((part) => Buffer.from(part).toString("base64url")).join(".");
    return { id_token: token, access_token: token, refresh_token: `dummy-refresh-${this.refreshes}-token` };
  }

  private limitHeaders(): Record<string, string> {
    const { primary, secondary, hasCredits } = this.plan;
    const ofWindows = Object.entries({ primary, secondary }).flatMap(([name, window]) => [
      [`x-codex-${name}-used-percent`, String(window.usedPercent)],
      [`x-codex-${name}-window-minutes`, String(window.windowMinutes)],
      [`x-codex-${name}-reset-at`, String(window.resetsAt)],
    ]);
    const ofCredits = { "x-codex-credits-has-credits": String(hasCredits), "x-codex-credits-unlimited": "false" };
    return { ...Object.fromEntries(ofWindows), ...ofCredits };
  }

  private usage(): object {
    const { type, primary, secondary, hasCredits } = this.plan;
    const [primary_window, secondary_window] = [primary, secondary].map(({ usedPercent, windowMinutes, resetsAt }) => ({
      used_percent: usedPercent,
      limit_window_seconds: windowMinutes * 60,
      reset_after_seconds: Math.max(0, resetsAt - Math.floor(Date.now() / 1000)),
      reset_at: resetsAt,
    }));
    const isReached = Math.max(primary.usedPercent, secondary.usedPercent) >= 100;
    return {
      plan_type: type,
      rate_limit: { allowed: !isReached, limit_reached: isReached, primary_window, secondary_window },
      credits: { has_credits: hasCredits, unlimited: false },
    };
  }
}
