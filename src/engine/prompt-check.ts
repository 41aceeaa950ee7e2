import { SerialQueue } from "../base/serial-queue.ts";
import { typedCommandOf } from "../chat/command.ts";
import { Problem } from "../chat/problem.ts";
import type { TurnTerms } from "../chat/starter.ts";
import type { NewTurn } from "../chat/turn.ts";
import { requireArgumentsInside, withoutMentions } from "../text/quoting.ts";
import type { ChatCommand } from "./chat-commands.ts";
import { meaningOf } from "./commands.ts";
import type { Services } from "./services.ts";

export type CheckedPrompt =
  { kind: "prompt"; text: string } | { kind: "chat_command"; command: ChatCommand; argument: string };

type Words = Pick<NewTurn, "text" | "model">;

/** A command takes longer to check than a plain prompt, which must not overtake it. */
const checks = new SerialQueue();

/** The one check of all words that enter a chat. It gives them as they are to be stored, or refuses them. */
export function checkPrompt(
  services: Services,
  chatId: string,
  { text, model }: Words,
  terms?: TurnTerms,
): Promise<CheckedPrompt> {
  return checks.run(async (): Promise<CheckedPrompt> => {
    const typed = typedCommandOf(text);
    if (!typed) return { kind: "prompt", text: quoted(text, terms) };
    const meaning = await meaningOf(services, chatId, typed.name, model);
    if (meaning.kind === "chat") return { kind: "chat_command", command: meaning.command, argument: typed.rest.trim() };
    if (meaning.kind === "text") return { kind: "prompt", text: quoted(text, terms) };
    if (terms?.untrusted && meaning.name !== "compact") requireArgumentsInside(typed.rest);
    return { kind: "prompt", text: quoted(`/${meaning.name}${typed.rest}`, terms) };
  }, chatId);
}

/** For words that replace a turn's prompt. A command of the chat's own starts no turn, so it cannot. */
export async function checkReplacement(...request: Parameters<typeof checkPrompt>): Promise<string> {
  const checked = await checkPrompt(...request);
  if (checked.kind === "prompt") return checked.text;
  const detail = `/${checked.command.name} changes the chat, so it cannot take the place of a prompt.`;
  throw new Problem("invalid", detail, "Send it as a new message.");
}

export function quoted(text: string, terms?: TurnTerms): string {
  return terms?.untrusted ? withoutMentions(text) : text;
}
