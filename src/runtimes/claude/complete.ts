import { tmpdir } from "node:os";
import { messageOf } from "../../base/errors.ts";
import { FailureError } from "../failure.ts";
import type { CompletionRequest, Runtime } from "../runtime.ts";
import { nameOnCloud } from "./cloud-models.ts";
import type { ClaudeConfig } from "./config.ts";
import { failureOfResult, failureOfRetry } from "./failures.ts";
import { launch } from "./launch.ts";
import { explainRefusal, signInOf } from "./sign-in.ts";
import { cloudOf } from "./sign-in-variables.ts";
import { tokensOf } from "./usage-tally.ts";

export async function complete(config: ClaudeConfig, request: CompletionRequest): ReturnType<Runtime["complete"]> {
  const binary = launch(config, request.account, request.text, {
    cwd: tmpdir(),
    model: nameOnCloud(request.model.name, cloudOf(signInOf(config, request.account).env)),
    systemPrompt: "Follow the instructions in the message.",
    thinking: { type: "disabled" },
    tools: [],
    settingSources: [],
    persistSession: false,
    verbatimPrompts: true,
    // The binary then announces every retry with the API's wait, and the engine makes it instead.
    env: { CLAUDE_CODE_RETRY_WATCHDOG: "1" },
  });
  const end = (): Promise<void> => binary.end("kill");
  request.signal.addEventListener("abort", end);
  try {
    for await (const message of binary.query) {
      // The binary refreshes a login before its first retry after a 401.
      if (
        message.type === "system" &&
        message.subtype === "api_retry" &&
        (message.error_status !== 401 || message.attempt > 1)
      )
        throw new FailureError(failureOfRetry(message));
      if (message.type !== "result") continue;
      if (message.subtype !== "success" || message.is_error)
        throw new FailureError(explainRefusal(config, request.account, failureOfResult(message)));
      return { text: message.result, tokens: tokensOf(message.usage) };
    }
    throw new Error(binary.stderr());
  } catch (error) {
    throw error instanceof FailureError ? error : new FailureError({ kind: "process", detail: messageOf(error) });
  } finally {
    request.signal.removeEventListener("abort", end);
    await end();
  }
}
