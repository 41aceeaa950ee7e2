import type { Starter } from "../chat/starter.ts";

/** A prompt that automation wrote, without the frame that is meant for the model. */
export interface RelayedPrompt {
  /** Who is speaking. */
  heading: string;
  text: string;
  /** The JSON that set a trigger off, indented. */
  data?: string;
}

/** Returns null where the prompt has no frame, as one that a person sent to steer the turn. */
export function readRelayedPrompt({ kind }: Starter, prompt: string): RelayedPrompt | null {
  switch (kind) {
    case "child":
      return readResult(prompt);
    case "parent":
      return afterFrame("Task from the parent chat", /^Your parent chat asks this of you\..*\n\n/, prompt);
    case "wake_up":
      return afterFrame("The agent’s note to itself", /^This is the wake-up that you scheduled\..*\n\n/, prompt);
    case "trigger":
      return readFiring(prompt);
    default:
      return null;
  }
}

function afterFrame(heading: string, frame: RegExp, prompt: string): RelayedPrompt | null {
  return frame.test(prompt) ? { heading, text: prompt.replace(frame, "") } : null;
}

function readResult(prompt: string): RelayedPrompt | null {
  const frame = /^A turn of your child chat \S+ has ended as (\w+)\.[^\n]*\n\n<result>\n(.*)\n<\/result>(.*)$/s;
  const [, status, said, after] = frame.exec(prompt) ?? [];
  if (said === undefined) return null;
  const heading = `Result of the child chat${status === "done" ? "" : `: ${status}`}`;
  const rest = after?.includes("cut short") ? "\n\n(The rest is in the child chat.)" : "";
  return { heading, text: said.replace(/&lt;(?=\s*\/?\s*result)/gi, "<") + rest };
}

function readFiring(prompt: string): RelayedPrompt | null {
  const frame = /^(.*)\n\nThe (\w+) that started this run brought the JSON [^\n]*\n<data>\n([^<]*)\n<\/data>$/s;
  const [, text, cause, json = ""] = frame.exec(prompt) ?? [];
  if (text === undefined) return null;
  return {
    heading: cause === "manual" ? "Prompt of the trigger" : `Prompt of the trigger, on its ${cause}`,
    text,
    data: indented(json),
  };
}

function indented(json: string): string {
  try {
    return JSON.stringify(JSON.parse(json), null, 2);
  } catch {
    return json;
  }
}
