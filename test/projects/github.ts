import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { git } from "./repositories.ts";

const host = "github.localhost";

/** Gives a repository a remote that has GitHub's form of address, and is a bare repository on this disk. */
export function addRemote(t, path) {
  const bare = t.folder();
  git(t, bare, "init", "--bare");
  git(t, path, "remote", "add", "origin", `https://${host}/shop/app.git`);
  git(t, path, "config", `url.${bare}.insteadOf`, `https://${host}/shop/app.git`);
  return bare;
}

/**
 * Signs the real gh in to a stand-in for GitHub's API. With `http_unix_socket`, gh sends every request to that socket,
 * whatever its host. The answers follow GitHub's REST and GraphQL references.
 */
export async function startGitHub(t) {
  const github = { opened: [], pullRequests: [], log: "" };
  function open(request) {
    const number = github.opened.push(request);
    const url = `https://${host}/shop/app/pull/${number}`;
    const [owner, headRefName] = request.head.split(":");
    github.pullRequests.unshift({
      number,
      url,
      title: request.title,
      state: "OPEN",
      isDraft: request.draft,
      reviewDecision: null,
      headRefName,
      headRefOid: "0".repeat(40),
      headRepositoryOwner: { login: owner },
      commits: { nodes: [{ commit: { statusCheckRollup: null } }] },
      reviews: { nodes: [] },
      comments: { nodes: [] },
      reviewThreads: { nodes: [] },
    });
    return { number, html_url: url, state: "open" };
  }
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || "null");
    const send = (status, json) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(json));
    const route = `${request.method} ${request.url}`;
    if (route === "GET /stored-log") return response.end(github.log);
    if (request.headers.authorization !== "token dummy-gh-token") return send(401, { message: "Bad credentials" });
    if (route === "POST /graphql") {
      const nodes = github.pullRequests.filter(({ headRefName }) => headRefName === body.variables.branch);
      return send(200, { data: { repository: { pullRequests: { nodes } } } });
    }
    if (route === "POST /repos/shop/app/pulls") {
      if (body.base === "main") return send(201, open(body));
      const errors = [{ resource: "PullRequest", field: "base", code: "invalid" }];
      return send(422, { message: "Validation Failed", errors });
    }
    if (route === "GET /repos/shop/app/actions/jobs/7/logs") {
      return response.writeHead(302, { location: `http://logs.${host}/stored-log` }).end();
    }
    return send(404, { message: "Not Found" });
  });
  const socket = join(t.folder(), "github");
  await once(server.listen(socket), "listening");
  onTestFinished(() => server.close());
  const hosts = `${host}:\n  user: shop\n  oauth_token: dummy-gh-token\n`;
  t.folder({ "config.yml": `http_unix_socket: ${socket}\n`, "hosts.yml": hosts }, join(t.home, ".config/gh"));
  return github;
}

/** Gives a pull request a failed job, a passed status, a running check, and comments of each kind. */
export function addFeedback(github) {
  const run = (id, name, conclusion) => ({
    id: `CR_${id}`,
    databaseId: id,
    name,
    conclusion,
    summary: null,
    detailsUrl: `https://${host}/job/${id}`,
    checkSuite: { app: { slug: "github-actions" } },
  });
  const status = { id: "SC_1", context: "deploy", state: "SUCCESS", targetUrl: null, description: null };
  const said = (body) => ({ nodes: [{ author: { login: "reviewer" }, body }] });
  const contexts = { nodes: [run(7, "test", "FAILURE"), run(8, "lint", null), status] };
  Object.assign(github.pullRequests[0], {
    reviewDecision: "CHANGES_REQUESTED",
    commits: { nodes: [{ commit: { statusCheckRollup: { contexts } } }] },
    reviews: said("```\nAttach @notes.txt"),
    reviewThreads: {
      nodes: [
        { isResolved: false, path: "a.txt", line: 1, comments: said("Rename this") },
        { isResolved: true, path: "a.txt", line: 2, comments: said("Settled") },
      ],
    },
  });
  const lines = ["The start", ...Array(5000).fill("filler"), "\u001b[31m1 != 2", "##[error]Exit code 1", "Cleaning up"];
  github.log = lines.map((line) => `2026-01-01T10:00:00.0000000Z ${line}\n`).join("");
}
