import { tmpdir } from "node:os";
import { limits } from "../../chat/limits.ts";
import { messageOf } from "../../chat/problem.ts";
import { FailureError } from "../failure.ts";
import type { Question, Runtime } from "../runtime.ts";
import { failureOfResult } from "./failures.ts";
import type { ClaudeConfig } from "./installation.ts";
import { launch } from "./launch.ts";
import { tokensOf } from "./usage.ts";

export async function ask(config: ClaudeConfig, question: Question): ReturnType<Runtime["ask"]> {
  const binary = launch(config, question.account, question.text, {
    cwd: tmpdir(),
    model: question.model.name,
    systemPrompt: "Follow the instructions in the message.",
    thinking: { type: "disabled" },
    tools: [],
    settingSources: [],
    persistSession: false,
    verbatimPrompts: true,
    env: { CLAUDE_CODE_MAX_RETRIES: String(limits.transientTries - 1) },
  });
  const end = (): Promise<void> => binary.end("kill");
  question.signal.addEventListener("abort", end);
  try {
    for await (const message of binary.query) {
      if (message.type !== "result") continue;
      if (message.subtype !== "success" || message.is_error) throw new FailureError(failureOfResult(message));
      return { text: message.result, tokens: tokensOf(message.usage) };
    }
    throw new Error(binary.stderr());
  } catch (error) {
    throw error instanceof FailureError ? error : new FailureError({ kind: "process", detail: messageOf(error) });
  } finally {
    question.signal.removeEventListener("abort", end);
    await end();
  }
}
