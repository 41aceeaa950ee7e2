import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { type SearchHit, SearchQuery } from "../../chat/search.ts";
import { unwrap } from "../../server/client.ts";
import { type Connection, connected } from "../connection.ts";
import { findProject, upToLimit } from "../lookup.ts";
import { integerFrom } from "../options.ts";
import { localTime, printable, shortId } from "../output.ts";

interface Options extends Pick<SearchQuery, "file" | "program" | "author"> {
  project?: string;
  model?: string;
  since?: string;
  until?: string;
  limit: number;
}

export function addSearchCommand(program: Command): void {
  program
    .command("search [words...]")
    .description("search messages, tool output and titles, or for the chats that changed a file")
    // An option of another program, such as `--force`, is a word to search for.
    .allowUnknownOption()
    .option("--file <path>", "only in chats that changed this file; with no words, list them")
    .option("--program <program>", "only in chats that came from this one, such as throughline, claude-code or codex")
    .addOption(
      new Option("--author <author>", "only what this one wrote").choices(SearchQuery.shape.author.unwrap().options),
    )
    .option("-p, --project <project>", "only in this project")
    .option("-m, --model <model>", "only in turns of this model")
    .option("--since <date>", "from this day in UTC, as in 2026-03-01, or this time")
    .option("--until <date>", "up to the end of this day in UTC, or this time")
    .option("-n, --limit <count>", "the most matches to print", integerFrom(1, limits.rankedMatches * 1000), 20)
    .hook("preAction", refuseMistypedOption)
    .action(connected(search));
}

/** A word that is one slip away from an option was meant as that option, unless it comes after `--`. */
function refuseMistypedOption(command: Command): void {
  const options = [...command.options, ...(command.parent?.options ?? [])].flatMap(({ long }) => long ?? []);
  const end = process.argv.indexOf("--");
  const literal = end === -1 ? [] : process.argv.slice(end + 1);
  for (const word of command.args.filter((each) => /^-[-a-z]/i.test(each) && !literal.includes(each))) {
    const [typed = ""] = word.toLowerCase().split("=");
    const meant = options.find((option) => isOneSlipApart(typed, option));
    if (!meant) continue;
    const remedy = `Did you mean ${meant}? To search for it as a word, put it last, after --.`;
    throw new Problem("invalid", `There is no option ${word}.`, remedy);
  }
}

/** A slip is a letter added, left out or changed, or two that have swapped places. */
function isOneSlipApart(a: string, b: string): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const [x, y] = [a.slice(at), b.slice(at)];
  const swapped = x.charAt(1) + x.charAt(0) + x.slice(2);
  return x.slice(1) === y || x === y.slice(1) || x.slice(1) === y.slice(1) || swapped === y;
}

async function search(
  { api, report, json }: Connection,
  words: string[],
  { project, limit, file: typed, ...filters }: Options,
): Promise<void> {
  const projectId = project === undefined ? undefined : (await findProject(api, project)).id;
  const q = words.join(" ") || undefined;
  // The shell's folder may be any of a project's, or none of them.
  const file = typed && project === undefined && /^\.\.?\//.test(typed) ? resolve(typed) : typed;
  const hits = await upToLimit(
    (page) => unwrap(api.search.$get({ query: { ...page, ...filters, projectId, q, file } })),
    limit,
  );
  if (json || hits.length === 0) return report(hits, "Nothing matches.");
  process.stdout.write(`${hits.map(describeHit).join("\n\n")}\n`);
}

function describeHit({ chatId, chatTitle, kind, createdAt, snippet, highlights, uncertain }: SearchHit): string {
  const [open, close] = process.stdout.isTTY && !process.env.NO_COLOR ? ["\x1b[1;4m", "\x1b[0m"] : ["«", "»"];
  let marked = "";
  let at = 0;
  for (const { start, end } of highlights) {
    marked += printable(snippet.slice(at, start)) + open + printable(snippet.slice(start, end)) + close;
    at = end;
  }
  const heading = `${shortId(chatId)}  ${localTime(createdAt)}  ${kind.replace("_", " ")}  ${chatTitle ?? ""}`;
  return `${printable(heading)}\n  ${marked}${printable(snippet.slice(at))}${uncertain ? " (uncertain)" : ""}`;
}
