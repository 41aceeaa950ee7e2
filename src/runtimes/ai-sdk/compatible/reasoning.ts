import type { LanguageModelV3Message, SharedV3ProviderMetadata } from "@ai-sdk/provider";
import { z } from "zod";
import type { TagPair } from "../think-tags.ts";

/** A thinking part's metadata says under this key in which form it came, since a server reads back only that form. */
export const reasoningKey = "reasoningForm";

export function inTags([opening, closing]: TagPair): SharedV3ProviderMetadata {
  return { [reasoningKey]: { opening, closing } };
}

/** This is an item of OpenRouter's `reasoning_details`, which hold the upstream's signatures. */
export const Detail = z.record(z.string(), z.json());
type Detail = z.infer<typeof Detail>;

const fields = ["reasoning_content", "reasoning", "reasoning_text"] as const;
type Field = (typeof fields)[number];
type Delta = Partial<Record<Field, string | null>> & { reasoning_details?: Detail[] | null };

/** Follows the reasoning of one reply. */
export class Reasoning {
  private field: Field | undefined;
  private readonly details: Detail[] = [];
  private hasList = false;

  /** Gives the thinking in a delta. Several of its fields may hold the same words. */
  read(delta: Delta): string {
    const details = delta.reasoning_details ?? [];
    this.hasList ||= Boolean(delta.reasoning_details);
    for (const detail of details) this.add(detail);
    this.field ??= fields.find((field) => delta[field]);
    if (this.field) return delta[this.field] ?? "";
    return details.map((detail) => `${detail.text ?? detail.summary ?? ""}`).join("");
  }

  metadata(): SharedV3ProviderMetadata | undefined {
    const { field, details } = this;
    // DeepSeek wants even an empty list back.
    if (details.length > 0 || (this.hasList && !field))
      return { [reasoningKey]: { details: details.filter(isAcceptedBack) } };
    return field && field !== "reasoning_content" ? { [reasoningKey]: { field } } : undefined;
  }

  /** A block's text comes in fragments and its signature last, and the signature holds only for the whole. */
  private add(detail: Detail): void {
    const last = this.details.at(-1);
    const key = detail.type === "reasoning.text" ? "text" : detail.type === "reasoning.summary" ? "summary" : undefined;
    const agrees = (name: string): boolean => !last?.[name] || !detail[name] || last[name] === detail[name];
    const isSame = last?.type === detail.type && (last?.index ?? 0) === (detail.index ?? 0) && agrees("id");
    if (!last || !key || !isSame || !agrees("signature") || (last.signature && !detail.signature && detail[key])) {
      this.details.push({ ...detail });
      return;
    }
    const joined = `${last[key] ?? ""}${detail[key] ?? ""}`;
    for (const [name, value] of Object.entries(detail)) last[name] ||= value;
    last[key] = joined;
  }
}

/** Claude and Gemini refuse thinking of theirs that has no signature. Gemini goes on from its encrypted item. */
function isAcceptedBack({ type, format, signature }: Detail): boolean {
  return type !== "reasoning.text" || Boolean(signature) || !/^(anthropic-claude|google-gemini)-/.test(`${format}`);
}

/** Puts a reply's reasoning back in the form that it came in. The package would send all as `reasoning_content`. */
export function withOwnReasoning(message: LanguageModelV3Message): LanguageModelV3Message {
  if (message.role !== "assistant") return message;
  const hasCalls = message.content.some(({ type }) => type === "tool-call");
  const added: SharedV3ProviderMetadata[string] = {};
  const content = message.content.flatMap((part): typeof message.content => {
    const form = part.providerOptions?.[reasoningKey];
    if (part.type !== "reasoning" || !form) return [part];
    if (form.details) added.reasoning_details = form.details;
    else if (form.field) added[`${form.field}`] = part.text;
    // A model goes on from the thinking behind a call. That behind an answer would only fill its window.
    else if (hasCalls) return [{ type: "text", text: `${form.opening}\n${part.text.trim()}\n${form.closing}\n\n` }];
    return [];
  });
  return { ...message, content, providerOptions: { openaiCompatible: added } };
}
