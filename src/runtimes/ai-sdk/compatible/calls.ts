import { z } from "zod";
import { jsonOf } from "../error-words.ts";

export const Fragment = z.object({
  index: z.number().nullish().catch(undefined),
  id: z
    .union([z.string(), z.number().transform(String)])
    .nullish()
    .catch(undefined),
  function: z
    .object({ name: z.string().nullish().catch(undefined), arguments: z.unknown().optional() })
    .nullish()
    .catch(undefined),
  /** Gemini's signature is in here. */
  extra_content: z.unknown().optional(),
});
type Fragment = z.infer<typeof Fragment>;

interface Call {
  index: Fragment["index"];
  id: string;
  name: string;
  json: string;
}

/** Gives each tool call of a reply an index of its own. Servers leave out, repeat and change both ids and indexes. */
export class CallNumbers {
  private readonly calls: Call[] = [];

  number(fragments: Fragment[]): Fragment[] {
    return fragments.flatMap((fragment) => {
      const given = fragment.function?.arguments ?? "";
      const json = typeof given === "string" ? given : JSON.stringify(given);
      const next = { index: fragment.index, id: fragment.id ?? "", name: fragment.function?.name ?? "", json };
      if (!next.id && !next.name && !json) return [];

      const known = this.find(next);
      const isRepeat = next.id && known?.id === next.id && known.json === json && isWhole(json);
      if (isRepeat && next.name) return [];
      const call = known && !startsAnother(known, next) ? known : { ...next, name: "", json: "" };
      if (call !== known) this.calls.push(call);
      const name = call.name ? undefined : next.name || undefined;
      call.id ||= next.id;
      call.name ||= next.name;
      call.json += json;
      const id = (name && call.id) || undefined;
      return [{ ...fragment, index: this.calls.indexOf(call), id, function: { name, arguments: json } }];
    });
  }

  private find({ index, id, name }: Call): Call | undefined {
    const placed = this.calls.filter((call) => typeof index !== "number" || call.index === index);
    const byId = (name ? placed : [...this.calls, ...placed]).findLast((call) => id && call.id === id);
    return byId ?? placed.at(-1);
  }
}

/** Only a name starts a call, but some servers repeat the name in every fragment. */
function startsAnother(call: Call, next: Call): boolean {
  if (!next.name || !call.name) return false;
  if (next.name !== call.name) return true;
  const hasOtherId = Boolean(next.id) && next.id !== call.id;
  if (hasOtherId && (!call.json || typeof next.index !== "number")) return true;
  return (hasOtherId || next.json.trimStart().startsWith("{")) && isWhole(call.json);
}

function isWhole(json: string): boolean {
  return json.trimEnd().endsWith("}") && jsonOf(json) !== undefined;
}
