import { z } from "zod";
import { endingOf, unstatedReason } from "../finish-reason.ts";
import { CallNumbers, Fragment } from "./calls.ts";
import { Detail, Reasoning } from "./reasoning.ts";
import { Usage } from "./usage.ts";

/** A field that is null, or of another type, counts as absent. */
const lenient = <Type extends z.ZodType>(type: Type) => type.nullish().catch(undefined);
const text = lenient(z.string());

const Delta = z.object({
  content: lenient(z.union([z.string(), z.array(z.looseObject({ type: z.string() }))])),
  refusal: text,
  reasoning_content: text,
  reasoning: text,
  reasoning_text: text,
  reasoning_details: lenient(z.array(Detail)),
  tool_calls: lenient(z.array(Fragment)),
});

const Choice = z.object({
  delta: lenient(Delta),
  message: lenient(Delta),
  finish_reason: text,
  native_finish_reason: text,
  usage: lenient(Usage),
});

const Chunk = z.object({ model: text, choices: lenient(z.array(Choice)), usage: lenient(Usage) }).catch({});

/** Reads the chunks of one reply as servers send them, and gives each in OpenAI's form. */
export class ChunkReader {
  readonly reasoning = new Reasoning();
  usage: Usage | undefined;
  private readonly calls = new CallNumbers();
  private finishReason: string | undefined;
  private hasBegun = false;

  read(value: unknown): object {
    const chunk = Chunk.parse(value);
    const choice = chunk.choices?.[0];
    const usage = chunk.usage ?? choice?.usage;
    // Some servers fill the usage of other chunks with zeros.
    if (usage?.prompt_tokens || usage?.cost) this.usage = usage;
    if (!choice) return { model: chunk.model, choices: [] };

    // A gateway may say "stop" or "error" and leave the cause to the upstream's own reason.
    for (const reason of [choice.native_finish_reason, choice.finish_reason]) {
      if (reason && (!this.finishReason || endingOf(this.finishReason) === "whole")) this.finishReason = reason;
    }
    // After the first chunk, a whole message only repeats the deltas.
    const said = (this.hasBegun ? undefined : choice.message) ?? choice.delta;
    this.hasBegun = true;
    const delta = said && {
      content: said.content,
      refusal: said.refusal,
      reasoning_content: this.reasoning.read(said),
      tool_calls: this.calls.number(said.tool_calls ?? []),
    };
    return { model: chunk.model, choices: [{ delta, finish_reason: this.finishReason }] };
  }

  /** Gives the last chunk of a reply whose server has said that it is over. */
  end(): object {
    return { choices: [{ finish_reason: this.finishReason ?? unstatedReason }] };
  }
}
