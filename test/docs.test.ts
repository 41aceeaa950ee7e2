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
  ...readdirSync("docs", { recursive: true }).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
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

/** The names that open the rows of a section's table. */
function rowNames(page, heading) {
  const section = read(page)
    .split(/^## /m)
    .find((text) => text.startsWith(`${heading}\n`));
  return [...section.matchAll(/^\| (?:… )?`(\w+)`/gm)].map(([, name]) => name);
}

test("the manual has no kind, reason or cache miss that the product lacks", () => {
  for (const [heading, table] of Object.entries({ Kinds: kinds, Reasons: reasons, "Cache misses": cacheMisses }))
    expect(rowNames("docs/continuity.md", heading).sort()).toEqual(Object.keys(table).sort());
});

test("the manual names every key of config.json and no other, and its examples are valid", () => {
  const keys = [];
  JSON.stringify(z.toJSONSchema(Config), (name, value) => {
    if (name === "properties") keys.push(...Object.keys(value));
    return value;
  });
  expect(keys.filter((key) => !read("docs/configuration.md").includes(`\`${key}\``))).toEqual([]);
  expect(rowNames("docs/configuration.md", "config.json").filter((key) => !keys.includes(key))).toEqual([]);
  for (const page of ["docs/configuration.md", "docs/reference/providers.md", "docs/reference/access.md"]) {
    for (const [, example] of read(page).matchAll(/```json(.+?)```/gs))
      expect(Config.safeParse(JSON.parse(example)).error).toBeUndefined();
  }
});

test("the manual names every command", () => {
  const names = createProgram().commands.map((command) => command.name());
  expect(names.filter((name) => !read("docs/reference/cli.md").includes(`\`${name}\``))).toEqual([]);
});

const withAllBelow = (command) => [command, ...command.commands.flatMap(withAllBelow)];
const withAllAbove = (command) => (command ? [...withAllAbove(command.parent), command] : []);
const flagsOf = (commands) => ["--help", ...commands.flatMap(({ options }) => options.map(({ long }) => long))];

test("the manual's table of flags is the program's. Run this test with --update to write it anew", async () => {
  const rows = withAllBelow(createProgram()).flatMap((command) => {
    const names = withAllAbove(command).map((it) => it.name());
    const places = command.registeredArguments.map((it) => (it.required ? `<${it.name()}>` : `[${it.name()}]`));
    const flags = command.options.filter(({ hidden }) => !hidden).map(({ flags }) => `\`${flags}\``);
    if (!command.parent || flags.length + places.length === 0) return [];
    return `| \`${[...names.slice(1), ...places].join(" ")}\` | ${flags.join(", ").replaceAll("|", "\\|")} |\n`;
  });
  const head = "| Command | Flags |\n| --- | --- |\n";
  const page = read("docs/reference/cli.md").replace(/\| Command \| Flags \|\n(\|.*\n)+/, () => head + rows.join(""));
  expect(page).toContain(head);
  await expect(page).toMatchFileSnapshot("../docs/reference/cli.md");
});

test("every command line in the manual uses commands and flags that exist", () => {
  const lines = pages.flatMap((page) => [...read(page).matchAll(/(?:^|[`|(] ?)throughline ([a-z][^`#|\n]*)/gm)]);
  const faults = lines.flatMap(([, line]) => {
    const words = line.replace(/"[^"]*"|'[^']*'| -- .*/g, "").split(/\s+/);
    let command = createProgram();
    for (const word of words) command = command.commands.find((it) => it.name() === word) ?? command;
    // A group's default command takes flags in the group's name.
    const known = flagsOf([...withAllAbove(command), ...withAllBelow(command)]);
    const unknown = words.filter((word) => /^--\w/.test(word) && !known.includes(word.split("=")[0]));
    return !command.parent || unknown.length > 0 ? line : [];
  });
  expect(lines.length).toBeGreaterThan(30);
  expect(faults).toEqual([]);
});

test("every link between pages leads somewhere, and the README lists every page", () => {
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, target]) => join(dirname(page), target)),
  );
  expect(links.filter((path) => !existsSync(path))).toEqual([]);
  expect(pages.slice(1).filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});

test("every link to a heading finds it", () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#([^)]+)/g)].flatMap(([link, target, anchor]) =>
      anchorsOf(target ? join(dirname(page), target) : page).includes(anchor) ? [] : `${page}: ${link}`,
    ),
  );
  expect(broken).toEqual([]);
});

test("the table of limits gives the code's values", () => {
  const units = { "": 1, KB: 2 ** 10, MB: 2 ** 20 };
  const rows = [...read("docs/reference/limits.md").matchAll(/^\| `(\w+)` \| ([\d,]+) ?(\w*) \|/gm)];
  const stated = rows.map(([, name, count, unit]) => [name, count.replaceAll(",", "") * units[unit]]);
  expect(stated.length).toBeGreaterThan(10);
  expect(limits).toMatchObject(Object.fromEntries(stated));
});
