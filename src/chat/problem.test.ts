import { expect, test } from "vitest";
import { z } from "zod";
import { parseMcpServers } from "./mcp-servers.ts";
import { atField, parse } from "./problem.ts";

function problemOf(check) {
  try {
    check();
  } catch (problem) {
    return problem;
  }
}

test.each([
  [z.number().positive(), 0, "Must be more than 0."],
  [z.number().max(5), 6, "Must be at most 5."],
  [z.int(), 1.5, "Must be a whole number."],
  [z.string(), undefined, "Is required."],
  [z.string(), 1, "Must be text."],
  [z.string().min(1), "", "Must not be empty."],
  [z.string().max(2), "abc", "Must have at most 2 characters."],
  [z.array(z.string()).max(1), ["a", "b"], "Must have at most 1 item."],
  [z.enum(["a", "b", "c"]), "d", 'Must be "a", "b" or "c".'],
  [z.url(), "nowhere", "Must be a full URL, such as https://example.com/path."],
  [z.strictObject({}), { colour: 1 }, '"colour" is not a known key.'],
  [z.string().min(3, "Say more"), "a", "Say more."],
])("a refused value is explained in plain words (%#)", (shape, value, message) => {
  const { detail, fields } = problemOf(() => parse(z.object({ value: shape }), { value }));
  expect([detail, fields]).toEqual([`value: ${message}`, [{ path: "value", message }]]);
});

test.each([
  [{ command: "node", args: "server.js" }, "docs.args", "Must be a list."],
  [{ command: "node", env: { PORT: 80 } }, "docs.env.PORT", "Must be text."],
  [{ type: "http", url: "nowhere" }, "docs.url", "Must be a full URL, such as https://example.com/path."],
  [{ url: "https://example.com" }, "docs.type", 'Must be "http" or "sse".'],
  [{ command: "node", cwd: "/" }, "docs", '"cwd" is not a known key.'],
  ["node", "docs", expect.stringContaining('Give {"command"')],
])("an MCP server's wrong value is named: %j", (docs, path, message) => {
  const { fields } = problemOf(() => atField("mcpServers", () => parseMcpServers(JSON.stringify({ docs }))));
  expect(fields).toEqual([{ path: `mcpServers.${path}`, message }]);
});
