import { Argument, type Command } from "commander";
import type { Approval, ApprovalAnswer } from "../../chat/approval.ts";
import { Problem } from "../../chat/problem.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { plural } from "../../wording/amounts.ts";
import { chosenOf } from "../ask-user.ts";
import { type Connection, connected } from "../connection.ts";
import { only } from "../lookup.ts";
import { shortId } from "../output.ts";
import { describeRequest } from "../wording.ts";

export function addApprovalCommands(program: Command): void {
  const approvals = program.command("approvals").description("list what agents are waiting for, or answer it");
  approvals.command("list", { isDefault: true }).description("list what is waiting").action(connected(list));
  approvals
    .command("answer <approval>")
    .description("answer a tool call, a plan or a question")
    .addArgument(new Argument("<decision>").choices(["allow", "always", "deny"]))
    .argument("[words...]", "a note for the agent; for questions, one answer or option number each")
    .action(connected(answer));
}

async function pending(api: Client): Promise<Approval[]> {
  return (await unwrap(api.approvals.$get({ query: {} }))).items as Approval[];
}

async function list({ api, report }: Connection): Promise<void> {
  const all = await pending(api);
  const texts = all.map(
    ({ id, chatId, request }) => `${shortId(id)}, in chat ${shortId(chatId)}\n${describeRequest(request)}`,
  );
  report(all, texts.join("\n\n") || "Nothing is waiting.");
}

async function answer(
  { api, report }: Connection,
  name: string,
  decision: ApprovalAnswer["decision"],
  words: string[],
): Promise<void> {
  const matches = (await pending(api)).filter(({ id }) => id.startsWith(name));
  const { id, request } = only(matches, "waiting request", name, "approvals");
  const json: ApprovalAnswer = { decision };
  if (decision === "deny" || request.kind !== "question") json.reason = words.join(" ") || undefined;
  else {
    const { questions } = request;
    if (words.length !== questions.length) {
      const detail = `It takes ${plural(questions.length, "answer")}, and ${plural(words.length, "was", "were")} given.`;
      throw new Problem("invalid", detail, "Give one for each question, each in quotes.");
    }
    json.answers = Object.fromEntries(
      questions.map((each, index) => [each.question, chosenOf(each, words[index] ?? "")]),
    );
  }
  report(await unwrap(api.approvals[":id"].$post({ param: { id }, json })), "Answered.");
}
