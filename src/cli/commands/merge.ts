import { type Command, Option } from "commander";
import type { Feedback, NewPullRequest, NewPush, PullRequest } from "../../chat/merge.ts";
import { Problem } from "../../chat/problem.ts";
import { unwrap } from "../../server/client.ts";
import { plural } from "../../wording/amounts.ts";
import {
  describeMerged,
  describeMergePreview,
  describePullRequestState,
  describePushed,
} from "../../wording/merges.ts";
import { type Connection, connected } from "../connection.ts";
import { findChat } from "../lookup.ts";
import { shortId } from "../output.ts";
import { watchTurn } from "../watch-turn.ts";

interface MergeOptions {
  squash?: boolean;
  message?: string;
  base?: string;
  dryRun?: boolean;
  update?: boolean;
  resolve?: boolean;
}

interface PullRequestOptions extends NewPullRequest {
  open?: boolean;
  sendChecks?: string | true;
  sendComments?: boolean;
}

export function addMergeCommands(program: Command): void {
  const merging = ["squash", "message"];
  program
    .command("merge <chat>")
    .description("commit the work in a chat's worktree, and merge it into its base")
    .option("--squash", "as one commit")
    .option("-m, --message <text>", "for uncommitted work and for a squash")
    .option("--base <branch>", "another branch than the one that it came from")
    .option("--dry-run", "only say what would be merged")
    .addOption(
      new Option("--update", "merge the base into the chat's branch instead").conflicts([...merging, "dryRun"]),
    )
    .addOption(
      new Option("--resolve", "ask the agent to resolve conflicts").conflicts([...merging, "dryRun", "update"]),
    )
    .action(connected(merge));
  program
    .command("push <chat>")
    .description("commit the work in a chat's worktree, and push its branch")
    .option("-m, --message <text>", "for uncommitted work")
    .action(connected(push));
  const opening = (flags: string, description: string): Option =>
    new Option(flags, description).implies({ open: true });
  program
    .command("pr <chat>")
    .description("show a chat's pull request and its checks, or the draft for one")
    .option("--open", "push, and open it through gh")
    .addOption(opening("--title <text>", "open it with this title"))
    .addOption(opening("--body <text>", "open it with this text"))
    .addOption(opening("--base <branch>", "open it against this branch"))
    .addOption(opening("--draft", "open it as a draft"))
    .addOption(new Option("--send-checks [name]", "send the failed checks, or one, to the agent").conflicts("open"))
    .addOption(new Option("--send-comments", "send the comments to the agent").conflicts(["open", "sendChecks"]))
    .action(connected(pullRequest));
  program
    .command("finish <chat>")
    .description("archive a chat whose work is merged, and remove its worktree")
    .action(connected(finish));
}

async function merge(connection: Connection, name: string, options: MergeOptions): Promise<void> {
  const { api, report } = connection;
  const chat = await findChat(api, name);
  const [route, param, { base, message }] = [api.chats[":id"].merge, { id: chat.id }, options];
  if (options.resolve) return watchTurn(connection, chat, await unwrap(route.resolve.$post({ param, json: { base } })));
  if (options.dryRun) {
    const preview = await unwrap(route.$get({ param, query: { base } }));
    const { refusal, conflicts, commits, uncommitted } = preview;
    const items = (conflicts.length > 0 ? conflicts : [...commits, ...uncommitted]).map((item) => `  ${item}`);
    const obstacle = refusal ? [`${refusal.detail} ${refusal.remedy}`] : [];
    return report(preview, [describeMergePreview(preview), ...items, ...obstacle].join("\n"));
  }
  const json = { base, message, method: options.squash ? "squash" : "merge" } as const;
  const merged = await unwrap(
    options.update ? route.update.$post({ param, json: { base } }) : route.$post({ param, json }),
  );
  report(merged, describeMerged(merged));
}

async function push({ api, report }: Connection, name: string, { message }: NewPush): Promise<void> {
  const param = { id: (await findChat(api, name)).id };
  const pushed = await unwrap(api.chats[":id"].push.$post({ param, json: { message } }));
  report(pushed, describePushed(pushed));
}

async function pullRequest(connection: Connection, name: string, options: PullRequestOptions): Promise<void> {
  const { api, report } = connection;
  const { open, title, body, base, draft, sendChecks, sendComments } = options;
  const chat = await findChat(api, name);
  const [route, param] = [api.chats[":id"]["pull-request"], { id: chat.id }];
  if (sendChecks || sendComments) {
    const check = sendChecks === true ? undefined : sendChecks;
    const json: Feedback = sendChecks ? { of: "checks", check } : { of: "comments" };
    return watchTurn(connection, chat, await unwrap(route.feedback.$post({ param, json })));
  }
  if (open) {
    const opened = await unwrap(route.$post({ param, json: { title, body, base, draft } }));
    return report(opened, describePullRequest(opened));
  }
  const status = await unwrap(route.$get({ param }));
  if (status.missing) throw new Problem("conflict", status.missing.detail, status.missing.remedy);
  const offer = `There is no pull request yet. --open would open this one:\n\n${status.draft.title}\n\n${status.draft.body}`;
  report(status, status.pullRequest ? describePullRequest(status.pullRequest) : offer.trimEnd());
}

function describePullRequest(pullRequest: PullRequest): string {
  const { number, title, url, checks, comments } = pullRequest;
  return [
    `#${number} ${title} (${describePullRequestState(pullRequest)}, ${plural(comments, "comment")})`,
    url,
    ...checks.map(({ state, name }) => `  ${state.padEnd(8)} ${name}`),
  ].join("\n");
}

async function finish({ api, report }: Connection, name: string): Promise<void> {
  const chat = await unwrap(api.chats[":id"].finish.$post({ param: { id: (await findChat(api, name)).id } }));
  const kept = (chat.keptFolders ?? []).map((folder) => `Kept the files in ${folder}`);
  report(chat, [`${shortId(chat.id)} is archived, and has left its worktree.`, ...kept].join("\n"));
}
