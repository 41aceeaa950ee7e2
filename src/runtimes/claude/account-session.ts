import { FailureError } from "../failure.ts";
import type { Session, SessionEvent, SessionStart, TurnSettings } from "../runtime.ts";
import { nameOffCloud, nameOnCloud } from "./cloud-models.ts";
import type { ClaudeConfig } from "./config.ts";
import { runtimeId } from "./records.ts";
import { explainRefusal, signInOf } from "./sign-in.ts";
import { forgetSignIn } from "./sign-in-state.ts";
import { cloudOf, secretVariables } from "./sign-in-variables.ts";

/** Opens a session, and translates what depends on how its account signs in: models' names, and a refusal's cause. */
export async function openOnAccount(
  config: ClaudeConfig,
  start: SessionStart,
  open: (start: SessionStart) => Promise<Session>,
): Promise<Session> {
  const { account, engine } = start;
  const { env, settings } = signInOf(config, account);
  // The user may have put a token in their settings since the server started.
  config.upstream.keys.add(secretVariables.flatMap((name) => env[name]?.trim() || []));
  const cloud = cloudOf(env);
  const hasCredential = account?.apiKey || cloud || settings.apiKeyHelper || secretVariables.some((name) => env[name]);
  if (start.sandbox && !hasCredential) throw loginInSandbox();

  const named = (given: TurnSettings): TurnSettings => ({
    ...given,
    model: { ...given.model, name: nameOnCloud(given.model.name, cloud) },
  });
  const translate = (event: SessionEvent): SessionEvent => {
    if (event.type === "usage" && cloud)
      return { ...event, model: `${runtimeId}/${nameOffCloud(event.model.slice(runtimeId.length + 1))}` };
    if (event.type !== "ended" || event.outcome.status !== "failed") return event;
    const failure = explainRefusal(config, account, event.outcome.failure);
    if (account && failure.kind === "login") forgetSignIn(config, account);
    return { ...event, outcome: { ...event.outcome, failure } };
  };
  const emit = (event: SessionEvent): void => engine.emit(translate(event));
  const session = await open({ ...start, settings: named(start.settings), engine: { ...engine, emit } });
  const apply = session.apply.bind(session);
  return Object.assign(session, { apply: (next: TurnSettings) => apply(named(next)) });
}

/** The binary runs inside the sandbox, so whatever it can read, the agent can read too. */
function loginInSandbox(): FailureError {
  return new FailureError({
    kind: "other",
    detail: "A sandboxed agent must not reach your stored login",
    remedy:
      "Run `claude setup-token` and start the server with its token in CLAUDE_CODE_OAUTH_TOKEN, or add an API key.",
  });
}
