import type { ProviderConfig } from "../chat/config.ts";
import type { FileBlock } from "../chat/message.ts";
import type { Target } from "./repair.ts";

export function isImage(file: FileBlock): boolean {
  return /^image\/(jpeg|png|gif|webp)$/.test(file.mediaType);
}

export function isText(file: FileBlock): boolean {
  return /^text\/|[/+](json|xml|yaml|toml|javascript)(;|$)/.test(file.mediaType);
}

const isPdf = (file: FileBlock): boolean => file.mediaType === "application/pdf";

export const anthropicTarget: Target = {
  toolId: /^[\w-]+$/,
  newToolIdChars: 24,
  takesFile: (file) => isImage(file) || isPdf(file) || file.mediaType === "text/plain",
};

/** We write this API's requests ourselves, so its demands cover more than the history. */
export interface RequestTarget extends Target {
  /** This says what becomes of the model's own reasoning. With `required`, a reply that calls a tool must have some. */
  reasoning: "replayed" | "refused" | "required";
  takesSystemMessage: boolean;
}

/** Few compatible servers read a PDF, and none says whether it does. */
const chat: RequestTarget = {
  toolId: /^[\w-]{1,40}$/,
  newToolIdChars: 24,
  takesFile: isImage,
  textOnlyResults: true,
  reasoning: "replayed",
  takesSystemMessage: true,
};

const dialects: Record<NonNullable<ProviderConfig["dialect"]>, RequestTarget> = {
  openai: chat,
  mistral: {
    ...chat,
    toolId: /^[a-zA-Z0-9]{9}$/,
    newToolIdChars: 9,
    refusedOrders: ["tool then user"],
    reasoning: "refused",
  },
  deepseek: { ...chat, reasoning: "required" },
  groq: { ...chat, reasoning: "refused" },
  alternating: {
    ...chat,
    // Chat templates skip calls and results when they count roles, so a prompt after results is a second user message.
    refusedOrders: ["start then assistant", "assistant then assistant", "user then user", "tool then user"],
    takesSystemMessage: false,
  },
};

const responses: RequestTarget = {
  ...chat,
  toolId: /^[\w-]{1,64}$/,
  takesFile: (file) => isImage(file) || isPdf(file),
  textOnlyResults: false,
};

/** Google's own package gives a call that has no thought signature the value that skips the check. */
const gemini: RequestTarget = {
  ...chat,
  toolId: /^[\w-]{1,64}$/,
  takesFile: (file) => (isImage(file) && file.mediaType !== "image/gif") || isPdf(file),
  refusedOrders: ["start then assistant", "assistant then assistant"],
};

/** Every model takes a text file, which is sent as text. */
export function targetOf({ kind, dialect }: Pick<ProviderConfig, "kind" | "dialect">, vision: boolean): RequestTarget {
  const api = {
    openai: responses,
    codex: responses,
    google: gemini,
    "openai-compatible": dialects[dialect ?? "openai"],
  }[kind];
  return { ...api, takesFile: (file) => isText(file) || (vision && api.takesFile(file)) };
}
