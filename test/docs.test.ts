import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { Config } from "../src/chat/config.ts";
import { limits } from "../src/chat/limits.ts";
import { cacheMisses, kinds, reasons } from "../src/chat/reasons.ts";
import { createProgram } from "../src/cli/program.ts";

const pages = [
  "README.md",
  "SECURITY.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
const read = (page) => readFileSync(page, "utf8");

test("the manual words every kind, reason and cache miss as the product does", () => {
  const rows = read("docs/continuity.md").split("\n");
  const causes = Object.entries(reasons).map(([name, { cause }]) => [name, cause]);
  const isListed = ([name, sentence]) => rows.some((row) => row.startsWith(`| \`${name}\``) && row.includes(sentence));
  expect(
    [...Object.entries(kinds), ...causes, ...Object.entries(cacheMisses)].filter((each) => !isListed(each)),
  ).toEqual([]);
});

test("the manual names every key of config.json, and its examples are valid", () => {
  const keys = [];
  JSON.stringify(z.toJSONSchema(Config), (name, value) => {
    if (name === "properties") keys.push(...Object.keys(value));
    return value;
  });
  expect(keys.filter((key) => !read("docs/configuration.md").includes(`\`${key}\``))).toEqual([]);
  for (const page of ["docs/configuration.md", "docs/providers.md", "docs/access.md"]) {
    for (const [, example] of read(page).matchAll(/```json(.+?)```/gs))
      expect(Config.safeParse(JSON.parse(example)).error).toBeUndefined();
  }
});

test("the manual names every command", () => {
  const names = createProgram().commands.map((command) => command.name());
  expect(names.filter((name) => !read("docs/cli.md").includes(`\`${name}\``))).toEqual([]);
});

test("every link between pages leads somewhere, and the README lists every page", () => {
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, target]) => join(dirname(page), target)),
  );
  expect(links.filter((path) => !existsSync(path))).toEqual([]);
  expect(pages.slice(1).filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});

test("the table of limits gives the code's values", () => {
  const units = { "": 1, KB: 2 ** 10, MB: 2 ** 20 };
  const rows = [...read("docs/limits.md").matchAll(/^\| `(\w+)` \| ([\d,]+) ?(\w*) \|/gm)];
  const stated = rows.map(([, name, count, unit]) => [name, count.replaceAll(",", "") * units[unit]]);
  expect(stated.length).toBeGreaterThan(10);
  expect(limits).toMatchObject(Object.fromEntries(stated));
});
