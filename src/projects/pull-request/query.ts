import type { PullRequest } from "../../chat/merge.ts";
import type { GitHub } from "./gh.ts";

interface Nodes<Node> {
  nodes: Node[];
}

interface CommentNode {
  author: { login: string } | null;
  body: string;
  /** A review that its author has not submitted is `PENDING`, and so are its comments. */
  state?: string;
  isMinimized?: boolean;
}

/** A check run, or a commit status. */
type CheckNode =
  | {
      id: string;
      name: string;
      conclusion: string | null;
      detailsUrl: string | null;
      summary: string | null;
      databaseId: number;
      checkSuite: { app: { slug: string } | null };
    }
  | { id: string; context: string; state: string; targetUrl: string | null; description: string | null };

interface ThreadNode {
  isResolved: boolean;
  path: string;
  line: number | null;
  comments: Nodes<CommentNode>;
}

interface PullRequestNode {
  number: number;
  url: string;
  title: string;
  state: "OPEN" | "MERGED" | "CLOSED";
  isDraft: boolean;
  reviewDecision: "APPROVED" | "CHANGES_REQUESTED" | "REVIEW_REQUIRED" | null;
  headRefOid: string;
  headRepositoryOwner: { login: string } | null;
  commits: Nodes<{ commit: { statusCheckRollup: { contexts: Nodes<CheckNode> } | null } }>;
  reviews: Nodes<CommentNode>;
  comments: Nodes<CommentNode>;
  reviewThreads: Nodes<ThreadNode>;
}

const query = `query($owner: String!, $name: String!, $branch: String!) {
  repository(owner: $owner, name: $name) {
    pullRequests(headRefName: $branch, first: 10, orderBy: {field: CREATED_AT, direction: DESC}) { nodes {
      number url title state isDraft reviewDecision headRefOid headRepositoryOwner { login }
      commits(last: 1) { nodes { commit { statusCheckRollup { contexts(first: 100) { nodes {
        ... on CheckRun { id name conclusion detailsUrl summary databaseId checkSuite { app { slug } } }
        ... on StatusContext { id context state targetUrl description }
      } } } } } }
      reviews(last: 100) { nodes { author { login } body state } }
      comments(last: 100) { nodes { author { login } body isMinimized } }
      reviewThreads(last: 100) { nodes {
        isResolved path line comments(first: 50) { nodes { author { login } body state isMinimized } }
      } }
    } }
  }
}`;

const checkStates: Record<string, PullRequest["checks"][number]["state"]> = {
  SUCCESS: "passed",
  NEUTRAL: "skipped",
  SKIPPED: "skipped",
  STALE: "skipped",
  PENDING: "pending",
  EXPECTED: "pending",
};

interface FoundPullRequest {
  shown: PullRequest;
  /** Those that failed, with their summary. `jobId` is set for a job of GitHub Actions, which has a log. */
  failures: { id: string; name: string; summary: string; jobId?: number }[];
  /** Each names its author and its place. */
  comments: string[];
}

/** Finds the branch's open pull request, or else its latest. Other people's forks may have a branch of the same name. */
export async function findPullRequest(github: GitHub, branch: string): Promise<FoundPullRequest | null> {
  const { owner, name, headOwner } = github;
  const answer = JSON.parse(await github.api("graphql", { query, variables: { owner, name, branch } }));
  const all: PullRequestNode[] = answer.data.repository.pullRequests.nodes;
  const own = all.filter((each) => each.headRepositoryOwner?.login.toLowerCase() === headOwner.toLowerCase());
  const node = own.find(({ state }) => state === "OPEN") ?? own[0];
  if (!node) return null;

  const checks = (node.commits.nodes[0]?.commit.statusCheckRollup?.contexts.nodes ?? []).map(readCheck);
  const comments = [
    ...quote(node.reviews, "in a review"),
    ...node.reviewThreads.nodes
      .filter(({ isResolved }) => !isResolved)
      .flatMap(({ path, line, comments }) => quote(comments, line ? `on ${path}:${line}` : `on ${path}`)),
    ...quote(node.comments, "in the conversation"),
  ];
  const shown: PullRequest = {
    number: node.number,
    url: node.url,
    title: node.title,
    state: node.state === "OPEN" && node.isDraft ? "draft" : lowerCase(node.state),
    review: node.reviewDecision && lowerCase(node.reviewDecision),
    commit: node.headRefOid,
    checks: checks.map(({ id, name, state, url }) => ({ id, name, state, url })),
    comments: comments.length,
  };
  return { shown, failures: checks.filter(({ state }) => state === "failed"), comments };
}

function readCheck(node: CheckNode): PullRequest["checks"][number] & FoundPullRequest["failures"][number] {
  const [name, result, url, summary] =
    "context" in node
      ? [node.context, node.state, node.targetUrl, node.description]
      : [node.name, node.conclusion, node.detailsUrl, node.summary];
  const jobId = "checkSuite" in node && node.checkSuite.app?.slug === "github-actions" ? node.databaseId : undefined;
  const state = checkStates[result ?? "PENDING"] ?? "failed";
  return { id: node.id, name, state, url: url && /^https?:\/\//.test(url) ? url : null, summary: summary ?? "", jobId };
}

function quote({ nodes }: Nodes<CommentNode>, place: string): string[] {
  return nodes
    .filter(
      ({ body, state, isMinimized }) => body.trim() && !isMinimized && state !== "PENDING" && state !== "DISMISSED",
    )
    .map(({ author, body }) => `${author?.login ?? "Someone"} wrote ${place}:\n${body.trim()}`);
}

function lowerCase<Text extends string>(text: Text): Lowercase<Text> {
  return text.toLowerCase() as Lowercase<Text>;
}
