import type { ServerName } from "../../chat/known-servers.ts";
import { limits } from "../../chat/limits.ts";
import type { ListedModel } from "../../chat/model.ts";
import type { LoadedWindow } from "../../runtimes/ai-sdk/provider.ts";
import { failureOf } from "../../runtimes/failure.ts";
import type { Endpoint } from "./endpoint.ts";
import { llamaCpp } from "./llama-cpp.ts";
import { lmStudio } from "./lm-studio.ts";
import type { ModelServer } from "./model-server.ts";
import { ollama } from "./ollama.ts";
import { listCompatible } from "./vendors.ts";

const modelServers: Partial<Record<ServerName, ModelServer>> = { ollama, lmstudio: lmStudio, llamacpp: llamaCpp };

/** Asks an OpenAI-compatible server what it offers, through its own API where it has one. */
export class CompatibleServer {
  private readonly root: Endpoint;
  /** This is null for a server that has no API of its own, and undefined until that is known. */
  private kind: ModelServer | null | undefined;
  /** A server that did not answer in time holds up no further turn, and is asked again with its list. */
  private wasSilent = false;

  constructor(
    private readonly endpoint: Endpoint,
    declared: ServerName | undefined,
  ) {
    const baseUrl = endpoint.baseUrl.replace(/\/+$/, "");
    this.root = { ...endpoint, baseUrl: baseUrl.replace(/\/v1$/, "") };
    if (declared) this.kind = modelServers[declared] ?? null;
  }

  async list(): Promise<ListedModel[]> {
    if (this.wasSilent) this.kind = undefined;
    const kind = await this.identify();
    if (!kind) return listCompatible(this.endpoint);
    return kind.list(this.root).catch((error) => {
      // An older version, or a proxy in front, serves only the compatible API.
      if (failureOf(error).kind !== "other") throw error;
      return listCompatible(this.endpoint);
    });
  }

  /** `configured` is the owner's word, which can lower the window and cannot raise it. */
  async window(name: string, configured: number | undefined, signal: AbortSignal): Promise<LoadedWindow | undefined> {
    const kind = await this.identify(signal);
    if (!kind) return undefined;
    const { truncates } = kind;
    const loaded = await kind.window(this.root, name, signal);
    if (loaded && loaded <= (configured ?? loaded)) return { tokens: loaded, truncates, remedy: kind.remedy };
    if (configured) return { tokens: configured, truncates, remedy: "Raise the model's contextTokens in config.json." };
    if (!truncates) return undefined;
    const remedy = `The server did not tell its window, so give it as the model's contextTokens in config.json. ${kind.remedy}`;
    return { tokens: limits.assumedLoadedTokens, truncates, remedy };
  }

  /** An entry that names no server may point at one all the same, on any port. */
  private async identify(stop?: AbortSignal): Promise<ModelServer | null | undefined> {
    if (this.kind !== undefined) return this.kind;
    const signal = AbortSignal.any([AbortSignal.timeout(limits.identifyServerMs), ...(stop ? [stop] : [])]);
    const kinds = Object.values(modelServers);
    const answers = await Promise.all(kinds.map((kind) => kind.isAt(this.root, signal).catch(failureOf)));
    stop?.throwIfAborted();
    this.wasSilent = signal.aborted && !answers.includes(true);
    // A server that is down or starting is asked again.
    const isDown = answers.some((it) => typeof it === "object" && ["connection", "overload"].includes(it.kind));
    this.kind = kinds[answers.indexOf(true)] ?? (isDown ? undefined : null);
    return this.kind;
  }
}
