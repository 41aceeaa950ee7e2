import { tmpdir } from "node:os";
import { limits } from "../../chat/limits.ts";
import { messageOf } from "../../chat/problem.ts";
import { FailureError } from "../failure.ts";
import type { CompletionRequest, Runtime } from "../runtime.ts";
import { nameOnCloud } from "./cloud-models.ts";
import type { ClaudeConfig } from "./config.ts";
import { failureOfResult } from "./failures.ts";
import { launch } from "./launch.ts";
import { explainRefusal, signInOf } from "./sign-in.ts";
import { cloudOf } from "./sign-in-variables.ts";
import { tokensOf } from "./usage.ts";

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
    env: { CLAUDE_CODE_MAX_RETRIES: String(limits.transientTries - 1) },
  });
  const end = (): Promise<void> => binary.end("kill");
  request.signal.addEventListener("abort", end);
  try {
    for await (const message of binary.query) {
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
