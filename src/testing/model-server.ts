import type { IncomingMessage, ServerResponse } from "node:http";
import { sendJson } from "./delivery.ts";
import { Refusal } from "./format.ts";
import { type Incoming, receive } from "./incoming.ts";
import { isObject } from "./json.ts";
import { anthropicList, compatibleList, geminiList, largestWindow } from "./model-lists.ts";
import { tokensIn } from "./tokens.ts";
import type { ListedModel, ScriptedModels } from "./types.ts";

/** Ollama gives a model this window below 24 GiB of video memory, and LM Studio's manual shows the same. */
const DEFAULT_WINDOW = 4096;

const PATHS = /^\/(v1\/models|v1beta\/models|api\/(tags|ps|show|generate|v1\/models)|props)$/;

/** Plays the part of a provider that knows which models there are, and loads them. */
export class ModelServer {
  readonly models: ScriptedModels;

  constructor(given: Partial<ScriptedModels> = {}) {
    this.models = { list: [], loaded: {}, requests: [], ...given };
  }

  /** Resolves with false for a request that is not about models. */
  async serve(request: IncomingMessage, response: ServerResponse): Promise<boolean> {
    const url = new URL(request.url ?? "/", "http://127.0.0.1");
    if (!PATHS.test(url.pathname)) return false;
    const incoming = await receive(request, url);
    const { fault, requests } = this.models;
    // A server that runs for days is asked again and again.
    if (requests.push({ path: incoming.path, apiKey: incoming.apiKey }) > 1000) requests.shift();
    if (fault === "stall") return true;
    if (fault) {
      response.writeHead(fault.status, fault.headers).end(fault.body);
      return true;
    }
    try {
      const answer = this.answer(incoming, url.searchParams);
      sendJson(response, answer ? 200 : 404, answer ?? { error: "Not Found" });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      sendJson(response, error.status, { error: error.message });
    }
    return true;
  }

  /** Gives a chat request as a local server hands it to the model. Throws a `Refusal` where the server would refuse. */
  admit(incoming: Incoming): Incoming {
    const { server } = this.models;
    const { body } = incoming;
    if (server !== "ollama" && server !== "lmstudio" && server !== "llamacpp") return incoming;
    if (!isObject(body) || !Array.isArray(body.messages)) return incoming;
    const model = this.find(body.model);
    if (server === "ollama" && !model.thinking && (body.reasoning_effort ?? "none") !== "none")
      throw new Refusal(`"${body.model}" does not support thinking`);
    const window = this.load(model);
    const sizeOf = (messages: unknown[]): number => tokensIn(Buffer.byteLength(JSON.stringify([body.tools, messages])));
    const messages: { role: string }[] = [...body.messages];
    if (server === "llamacpp" && sizeOf(messages) > window) {
      const sizes = `request (${sizeOf(messages)} tokens) exceeds the available context size (${window} tokens)`;
      throw new Refusal(`${sizes}, try increasing it`, { code: "exceed_context_size_error" });
    }
    // The oldest messages go until the rest fits. The system's messages and the newest one always stay.
    for (let index = 0; index < messages.length - 1 && sizeOf(messages) > window; ) {
      if (messages[index]?.role === "system") index += 1;
      else messages.splice(index, 1);
    }
    const isCut = messages.length < body.messages.length || sizeOf(messages) > window;
    return { ...incoming, body: { ...body, messages }, isCut };
  }

  private answer({ path, headers, body }: Incoming, query: URLSearchParams): object | undefined {
    const { server, list, claude, gemini } = this.models;
    if (path === "/v1beta/models") return gemini && geminiList(gemini, query.get("pageToken"));
    if (path === "/v1/models" && headers["anthropic-version"])
      return claude && anthropicList(claude, query.get("after_id"));
    if (path === "/v1/models") return compatibleList(this.models);
    if (server === "ollama") return this.answerAsOllama(path, isObject(body) ? body.model : undefined);
    if (server === "lmstudio" && path === "/api/v1/models") return { models: list.map((it) => this.lmStudioModel(it)) };
    if (server === "lmstudio") return { error: `Unexpected endpoint or method. (GET ${path})` };
    if (server !== "llamacpp" || path !== "/props") return undefined;
    const model = this.find(query.get("model"));
    return { default_generation_settings: { n_ctx: this.load(model) }, modalities: { vision: model.vision ?? false } };
  }

  private answerAsOllama(path: string, name: unknown): object | undefined {
    const { list, loaded } = this.models;
    if (path === "/api/tags") return { models: list.map(({ id }) => ({ name: id, model: id })) };
    if (path === "/api/ps")
      return {
        models: Object.entries(loaded).map(([id, tokens]) => ({ name: id, model: id, context_length: tokens })),
      };
    if (path !== "/api/generate" && path !== "/api/show") return undefined;
    const model = this.find(name);
    if (path === "/api/generate") {
      this.load(model);
      return { model: name, response: "", done: true, done_reason: "load" };
    }
    const extras = [...(model.vision ? ["vision"] : []), ...(model.thinking ? ["thinking"] : [])];
    return {
      parameters: model.ownWindow && `num_ctx                        ${model.ownWindow}`,
      model_info: { "general.architecture": "llama", "llama.context_length": largestWindow(model) },
      capabilities: model.type ? [model.type] : ["completion", "tools", ...extras],
    };
  }

  private lmStudioModel(model: ListedModel): object {
    const { id, type, vision = false, thinking } = model;
    const tokens = this.models.loaded[id];
    const reasoning = thinking && { allowed_options: thinking === "always" ? ["on"] : ["off", "on"], default: "on" };
    return {
      type: type ?? "llm",
      key: id,
      loaded_instances: tokens ? [{ id, config: { context_length: tokens } }] : [],
      max_context_length: largestWindow(model),
      capabilities: type ? undefined : { vision, trained_for_tool_use: true, reasoning },
    };
  }

  private find(name: unknown): ListedModel {
    const { server, list } = this.models;
    // A llama-server with one model answers to any name.
    const model = list.find(({ id }) => id === name || id === `${name}:latest`) ?? (server === "llamacpp" && list[0]);
    if (model) return model;
    throw new Refusal(`model '${name}' not found`, { status: 404 });
  }

  /** Ollama loads a model again if it was loaded with other options than a request has. LM Studio keeps it. */
  private load(model: ListedModel): number {
    const { server, loaded, window = DEFAULT_WINDOW } = this.models;
    const kept = server === "lmstudio" ? loaded[model.id] : undefined;
    const tokens = kept ?? Math.min(model.ownWindow ?? window, largestWindow(model));
    loaded[model.id] = tokens;
    return tokens;
  }
}
