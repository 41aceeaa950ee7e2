import type { LanguageModelV3FinishReason } from "@ai-sdk/provider";
import type { Failure } from "../failure.ts";

type Ending = "whole" | "output_limit" | "window" | "declined" | "repeated" | "unsigned" | "broken";

/** This stands in for the finish reason of a stream that reached its end and gave none. */
export const unstatedReason = "unstated";

/** The first match wins. The reasons in capitals are Gemini's, which gateways also pass on. */
const endings: [reason: RegExp, ending: Ending][] = [
  [/context_(window|length)/i, "window"],
  [/^(length|model_length|max_(output_)?tokens|continuation)$/i, "output_limit"],
  [
    /filter|safety|sensitive|refusal|recitation|prohibited|blocklist|guardrail|^(spii|language|model_armor)$/i,
    "declined",
  ],
  [/^(repetition|too_many_tool_calls)$/i, "repeated"],
  [/thought_signature/i, "unsigned"],
  [/error|fail|abort|cancel|interrupt|timeout|overload|insufficient_system_resource/i, "broken"],
  [/malformed|unexpected_tool_call/i, "broken"],
  [/^(OTHER|FINISH_REASON_UNSPECIFIED)$/, "broken"],
];

/** Compatible servers have many words for a whole reply, such as "eos" and "end_turn", so an unknown one means that. */
export function endingOf(reason: string): Ending {
  return endings.find(([pattern]) => pattern.test(reason))?.[1] ?? "whole";
}

/** A vendor's own API has one way to end well, so there an unknown reason is a failure. */
export function endingOfFinish({ unified, raw = "" }: LanguageModelV3FinishReason, isVendor: boolean): Ending {
  if (unified === "content-filter") return "declined";
  const ending = endingOf(raw);
  return ending === "whole" && (unified === "error" || (unified === "other" && isVendor)) ? "broken" : ending;
}

/** Only a reply that broke is worth asking for again as it was. */
export function failureOfEnding(ending: Ending, reason: string | undefined): Failure | undefined {
  switch (ending) {
    case "window":
      return { kind: "too_long", detail: `The reply ran out of room in the model's window (${reason}).` };
    case "declined":
      return { kind: "other", detail: `It declined to answer (${reason && reason !== "stop" ? reason : "refusal"}).` };
    case "repeated":
      return { kind: "other", detail: `The server ended a reply that went on and on (${reason}).` };
    case "unsigned":
      return { kind: "rejected", detail: `It misses the signature of earlier reasoning (${reason}).` };
    case "broken":
      if (!reason) return { kind: "connection", detail: "The reply broke off before it was finished." };
      return { kind: "overload", detail: `The reply ended in an error (${reason}).` };
    default:
      return undefined;
  }
}
