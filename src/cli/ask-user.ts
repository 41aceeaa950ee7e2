import { createInterface } from "node:readline/promises";
import { messageOf } from "../base/errors.ts";
import type { Approval, ApprovalAnswer, ApprovalRequest } from "../chat/approval.ts";
import { Problem } from "../chat/problem.ts";
import { unwrap } from "../server/client.ts";
import { allowsExactCommand } from "../wording/approval.ts";
import type { Connection } from "./connection.ts";
import { hint, ownCommand } from "./hints.ts";
import { shortId, warn } from "./output.ts";
import { describeQuestion, describeRequest } from "./wording.ts";

/** Asks about one request at a time, and drops any that is answered elsewhere. */
export class ApprovalQueue {
  private readonly pending = new Map<string, AbortController>();
  private asking: Promise<void> = Promise.resolve();

  constructor(private readonly connection: Connection) {}

  update(approval: Approval): void {
    this.pending.get(approval.id)?.abort();
    if (approval.status !== "pending") return;
    const settled = new AbortController();
    this.pending.set(approval.id, settled);
    this.asking = this.asking
      .then(() => (settled.signal.aborted ? undefined : handleApproval(this.connection, approval, settled.signal)))
      .catch((error) => warn(messageOf(error)));
  }

  close(): void {
    for (const settled of this.pending.values()) settled.abort();
  }
}

/** Gets an approval answered, here or elsewhere. `settled` aborts once it has been. It never approves by itself. */
async function handleApproval(
  { api, isInProcess }: Connection,
  approval: Approval,
  settled: AbortSignal,
): Promise<void> {
  const { id, request } = approval;
  if (!process.stdin.isTTY) warn(describeRequest(request));
  if (!process.stdin.isTTY && !isInProcess) {
    const allow = request.kind === "question" ? "--help" : `${shortId(id)} allow`;
    const commands = [allow, `${shortId(id)} deny`].map((words) => `\`${ownCommand(`approvals answer ${words}`)}\``);
    return warn(`Waiting for an answer in the web app, or from ${commands.join(" or ")}.`);
  }
  const json = process.stdin.isTTY ? await askAtTerminal(request, settled) : declineUnattended(request);
  if (!json) return;
  await unwrap(api.approvals[":id"].$post({ param: { id }, json })).catch((error) => {
    // Another client answered first.
    if (!(error instanceof Problem && error.kind === "conflict")) throw error;
  });
}

function declineUnattended(request: ApprovalRequest): ApprovalAnswer {
  const remedy =
    request.kind === "trust"
      ? `Trust it with \`throughline projects trust ${shortId(request.projectId)}\`.`
      : "Use --permissions allow, or run `throughline serve`.";
  warn(`Declined, since there is no terminal to ask. ${hint(remedy)}`);
  return { decision: "deny", reason: "Nobody is there to answer." };
}

export async function askAtTerminal(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer | null> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // While it reads a line, the terminal sends Ctrl-C here and not to the process.
  terminal.on("SIGINT", () => process.emit("SIGINT"));
  const ask = async (text: string): Promise<string> => {
    warn(text);
    for (;;) {
      const line = (await terminal.question("> ", { signal })).trim();
      if (line) return line;
    }
  };
  try {
    if (request.kind !== "question") return await askForDecision(request, ask);
    const answers: Record<string, string> = {};
    for (const question of request.questions)
      answers[question.question] = chosenOf(question, await ask(describeQuestion(question)));
    return { decision: "allow", answers };
  } catch {
    return signal.aborted ? null : { decision: "deny" };
  } finally {
    terminal.close();
  }
}

async function askForDecision(
  request: ApprovalRequest,
  ask: (text: string) => Promise<string>,
): Promise<ApprovalAnswer> {
  if (request.kind === "trust") {
    const line = await ask(`${describeRequest(request)}\nType y to trust the folder, or n to go on without.`);
    return { decision: /^y(es)?$/i.test(line) ? "allow" : "deny" };
  }
  const isTool = request.kind === "tool";
  const covered = isTool && (allowsExactCommand(request) ? "this exact command" : request.rules.join(", "));
  const always = covered ? `a to always allow ${covered}, ` : "";
  const why = isTool && request.whyNoRule ? `\nIt cannot be allowed for good. ${request.whyNoRule}` : "";
  const choices = `Type y to allow, ${always}n to deny, or your reason for denying. "y: <note>" allows with a note.`;
  const line = await ask(`${describeRequest(request)}${why}\n${choices}`);
  const [, word = "", reason] = /^(\w+)(?::\s*(.*))?$/.exec(line) ?? [];
  if (/^y(es)?$/i.test(word)) return { decision: "allow", reason };
  if (always && /^a(lways)?$/i.test(word)) return { decision: "always", reason };
  return { decision: "deny", reason: /^no?$/i.test(line) ? undefined : line };
}

/** Numbers choose options. Anything else is the user's own answer. */
export function chosenOf({ options }: { options: { label: string }[] }, typed: string): string {
  const labels = typed.split(/[\s,]+/).map((number) => options[Number(number) - 1]?.label);
  return labels.includes(undefined) ? typed : labels.join(", ");
}
