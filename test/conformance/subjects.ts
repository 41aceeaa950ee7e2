import { randomUUID } from "node:crypto";
import { Catalog } from "../../src/providers/catalog.ts";
import { agentProcesses } from "../../src/runtimes/agent-processes.ts";
import { resolveOptions } from "../../src/setup/options.ts";
import { accountsOf, providersOf } from "../../src/setup/providers.ts";
import { agentEnvironment } from "../../src/setup/secrets.ts";
import { codex, installWithCodex } from "../harness/codex.ts";
import { claude, install, other } from "../harness/index.ts";
import { memoryRuntime } from "../simulation/memory-runtime.ts";

/**
 * Every runtime, with the model behind it. `next` scripts that model's answer as `{ text, stalls, isAtLimit }`, and
 * `seen` gives the roles and texts of its last request.
 */
export const subjects = {
  claude: () => real(claude),
  "ai-sdk": () => real(other),
  codex: () => real(codex, installWithCodex),
  memory,
};

async function real(modelId, newInstallation = install) {
  const t = await newInstallation({ server: "none" });
  const surroundings = resolveOptions({ env: t.env });
  const processes = agentProcesses(randomUUID(), agentEnvironment(t.env, surroundings.config));
  const catalog = new Catalog(providersOf(surroundings, processes), surroundings.config);
  const limit = { error: { status: 429, retryAfter: 60 } };
  const textOf = (blocks) => blocks.flatMap(({ text }) => text ?? []).join("\n");
  return {
    ...catalog.resolve(modelId),
    folder: t.folder(),
    account: accountsOf(surroundings)[0],
    next: ({ text, stalls, isAtLimit }) => t.api.next(isAtLimit ? limit : { text, stall: stalls && "after" }),
    seen: () => t.lastRequest.messages.map(({ role, blocks }) => ({ role, text: textOf(blocks) })),
  };
}

async function memory() {
  const answers = [];
  let seen = [];
  function model({ lines }) {
    seen = lines;
    const { text = "Fine.", stalls, isAtLimit } = answers.shift() ?? {};
    return isAtLimit ? { failure: { kind: "limit", detail: "" } } : { chunks: [text], stalls };
  }
  return {
    runtime: memoryRuntime({ id: "memory", disk: new Map(), model, capabilities: { process: true, accounts: true } }),
    model: { id: "memory/only" },
    folder: "/",
    account: null,
    next: (answer) => answers.push(answer),
    seen: () => seen,
  };
}
