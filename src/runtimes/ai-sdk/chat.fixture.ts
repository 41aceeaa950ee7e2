import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { sha256 } from "../../base/digest.ts";
import type { ApprovalAnswer, ApprovalRequest } from "../../chat/approval.ts";
import type { Thinking } from "../../chat/chat.ts";
import type { BranchReader, Entry, NewEntry } from "../../chat/entry.ts";
import { type FileBlock, type Message, textMessage } from "../../chat/message.ts";
import type { Model } from "../../chat/model.ts";
import { messageOfPrompt } from "../../chat/turn.ts";
import { branchWith } from "../../continuity/branch.ts";
import { type RecordedRequest, type ScriptedApi, startScriptedApi } from "../../testing/index.ts";
import { agentProcesses } from "../agent-processes.ts";
import type {
  EngineCallbacks,
  Outcome,
  Runtime,
  Session,
  SessionEvent,
  SessionStart,
  TurnSettings,
} from "../runtime.ts";
import type { Provider } from "./provider.ts";
import { aiSdkRuntime } from "./runtime.ts";

/** The scripted API takes its rules from the model's name. */
const apis = {
  chat: { kind: "openai-compatible", model: "scripted" },
  responses: { kind: "openai", model: "gpt-5" },
  gemini: { kind: "google", model: "gemini-3-pro" },
  mistral: { kind: "openai-compatible", dialect: "mistral", model: "mistral-large" },
  deepseek: { kind: "openai-compatible", dialect: "deepseek", model: "deepseek-reasoner" },
  groq: { kind: "openai-compatible", dialect: "groq", model: "groq-llama" },
  alternating: { kind: "openai-compatible", dialect: "alternating", model: "local-gemma" },
} satisfies Record<string, Pick<Provider, "kind" | "dialect"> & { model: string }>;
export type ApiName = keyof typeof apis;
export const everyApi = Object.keys(apis) as ApiName[];
export const everyKind: ApiName[] = ["chat", "responses", "gemini"];

/** One chat on the real runtime, with its log in memory in place of the engine. */
export class TestChat implements EngineCallbacks {
  log: Entry[] = [];
  readonly events: SessionEvent[] = [];
  readonly asked: ApprovalRequest[] = [];
  readonly summaries: ("oldest" | "all")[] = [];
  readonly files = new Map<string, Uint8Array>();
  readonly sessionId = randomUUID();
  /** Holds the working folder, so that a test has somewhere outside it. */
  readonly outside = realpathSync(mkdtempSync(join(tmpdir(), "throughline-")));
  readonly folder = join(this.outside, "project");
  /** Null leaves a request pending until the turn stops. */
  answer: (request: ApprovalRequest) => ApprovalAnswer | null = () => ({ decision: "allow" });
  from: SessionStart["from"] = "log";
  thinking: Thinking = "default";
  instructions = "";
  provider: Provider;
  settings: TurnSettings;
  session: Session | undefined;
  private turnId = "";
  private onEnded: (outcome: Outcome) => void = () => {};

  constructor(
    readonly api: ScriptedApi,
    name: ApiName,
  ) {
    mkdirSync(this.folder);
    this.provider = providerOf(api, name);
    this.settings = { model: modelOf(name), permissions: "ask", allowRules: [], denyRules: [] };
  }

  get runtime(): Runtime {
    return aiSdkRuntime(this.provider, agentProcesses(randomUUID(), { PATH: process.env.PATH, HOME: this.outside }));
  }

  get lastRequest(): RecordedRequest {
    const request = this.api.requests.at(-1);
    if (!request) throw new Error("The API got no request.");
    return request;
  }

  get messages(): Message[] {
    return this.log.flatMap(({ message }) => message ?? []);
  }

  async send(text: string, files: FileBlock[] = []): Promise<Outcome> {
    const prompt = { id: randomUUID(), text, files };
    this.turnId = randomUUID();
    this.append({ message: messageOfPrompt(prompt) }, prompt.id);
    const ended = new Promise<Outcome>((resolve) => {
      this.onEnded = resolve;
    });
    if (this.session) await this.session.apply(this.settings);
    this.session ??= await this.open(prompt.id);
    await this.session.send(prompt);
    return ended;
  }

  /** Scripts one call by the model, and gives the result as the API was sent it. */
  async call(name: string, input: unknown): Promise<string> {
    this.api.next({ toolCalls: [{ name, input }] });
    await this.send("Go.");
    return this.lastRequest.toolResults.map(({ text }) => text).join("\n");
  }

  async restart(name?: ApiName): Promise<void> {
    await this.session?.close();
    this.session = undefined;
    if (!name) return;
    this.provider = providerOf(this.api, name);
    this.settings.model = modelOf(name);
  }

  addTurn(...entries: NewEntry[]): void {
    this.turnId = randomUUID();
    for (const entry of entries) this.append(entry);
  }

  attach(content: string | Uint8Array, mediaType: string, name?: string): FileBlock {
    this.files.set(sha256(content), Buffer.from(content));
    return { type: "file", hash: sha256(content), mediaType, name };
  }

  write(path: string, content: string | Uint8Array): void {
    mkdirSync(dirname(join(this.folder, path)), { recursive: true });
    writeFileSync(join(this.folder, path), content);
  }

  emit(event: SessionEvent): void {
    this.events.push(event);
    if (event.type === "records") for (const entry of event.entries) this.append(entry);
    if (event.type === "ended") this.onEnded(event.outcome);
  }

  async history(): Promise<BranchReader> {
    return branchWith(structuredClone(this.log));
  }

  async readFile(hash: string): Promise<Uint8Array> {
    return this.files.get(hash) ?? Promise.reject(new Error("No such file."));
  }

  async approve(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer> {
    this.asked.push(request);
    const withdrawn = new Promise<ApprovalAnswer>((resolve) => {
      signal.addEventListener("abort", () => resolve({ decision: "deny" }));
    });
    return this.answer(request) ?? withdrawn;
  }

  /** Covers all that came before this turn, once. */
  async beforeRequest(): Promise<void> {}

  async beforeRetry(): Promise<boolean> {
    return false;
  }
  async beforeTool(): Promise<void> {}

  async afterTool(): Promise<void> {}

  async summarise(extent: "oldest" | "all"): Promise<boolean> {
    this.summaries.push(extent);
    const [first] = this.log;
    const own = this.log.filter(({ turnId }) => turnId === this.turnId);
    if (first === own[0] || own.some(({ message }) => message?.role === "summary")) return false;
    this.append({ message: { ...textMessage("summary", "The gist so far."), keepFrom: own[0]?.id } });
    return true;
  }

  private append({ files = [], ...entry }: NewEntry, id: string = randomUUID()): void {
    for (const bytes of files) this.files.set(sha256(bytes), bytes);
    this.log.push({ ...entry, id, parentId: this.log.at(-1)?.id ?? null, turnId: this.turnId, createdAt: "" });
  }

  private open(promptId: string): Promise<Session> {
    const { from, thinking, instructions, settings, folder, sessionId } = this;
    const setup = { model: settings.model.id, account: null, configFolder: null, folder, server: "", thinking };
    const digests = { instructionsDigest: "", toolsDigest: "", optionsDigest: "" };
    const bound = { ...setup, ...digests, sessionId, confirmed: false, headId: null, transcriptHash: "" };
    const ruleSources = { home: this.outside, projectFolder: folder, configFolders: [] };
    return this.runtime.open({
      ruleSources,
      bound,
      from,
      promptId,
      account: null,
      thinking,
      instructions,
      settings,
      engine: this,
    });
  }
}

function providerOf({ url }: ScriptedApi, name: ApiName): Provider {
  return { ...apis[name], name, baseUrl: `${url}/${name === "gemini" ? "v1beta" : "v1"}`, apiKey: "dummy-test-key" };
}

function modelOf(provider: ApiName): Model {
  const name = apis[provider].model;
  return { id: `${provider}/${name}`, provider, name, contextTokens: 128_000, vision: true, prices: null };
}

export async function startChat(name: ApiName = "chat", contextTokens?: number): Promise<TestChat> {
  const api = await startScriptedApi({ contextTokens: contextTokens ? { [apis[name].model]: contextTokens } : {} });
  const chat = new TestChat(api, name);
  onTestFinished(async () => {
    await chat.restart();
    await api.close();
    rmSync(chat.outside, { recursive: true });
  });
  return chat;
}

/** A request as the list of its parts in order, each as it was sent: a stable prefix is a prefix of this list. */
export function wireOf({ body }: RecordedRequest): string[] {
  const { messages, input, contents, ...rest } = body as Record<string, unknown[] | undefined>;
  return [rest, ...(messages ?? input ?? contents ?? [])].map((part) => JSON.stringify(part));
}
