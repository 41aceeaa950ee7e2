// Picks from the product's surface what a program that follows the manual can rely on.

/** The types whose members a page describes. Any other type has its members in the OpenAPI document, or nowhere. */
const describedIn = [
  ["docs/library.md", / (Problem|Throughline|ThroughlineOptions|TurnStream|TurnEvent|TurnOptions)$/],
  ["docs/library.md", / (Conversations|Host\w+|ToolDefinition|ReplyBlock)$/],
  ["docs/library.md", /^throughline\/(ai-sdk|client|testing) /],
  ["docs/reference/testing.md", /^throughline\/testing /],
  ["docs/configuration.md", / Config$/],
];

/** `pages` has the text of each page of the manual, by its path. */
export function documented({ http, cli, types }, pages) {
  // The manual points to the OpenAPI document, so all of that counts.
  return { http, cli: documentedCommands(cli, pages), types: documentedTypes(types, http, pages) };
}

const codeOf = (page) => page.match(/```.+?```|`[^`\n]+`/gs)?.join("\n") ?? "";
const wordsOf = (code) => new Set(code.match(/[\w-]+/g));

function documentedCommands(lines, pages) {
  const onPage = wordsOf(codeOf(pages["docs/reference/cli.md"]));
  const anywhere = wordsOf(Object.values(pages).map(codeOf).join("\n"));
  return lines.filter((line) => {
    // Any page may name the value of a flag.
    const [, command, value] = /^(.+?)(?: argument \d+|(?<= --[\w-]+) (.+))?$/.exec(line);
    return command.split(" ").every((word) => onPage.has(word)) && (!value || anywhere.has(value));
  });
}

function documentedTypes(lines, http, pages) {
  const code = Object.values(pages).map(codeOf).join("\n");
  const anywhere = wordsOf(code);
  const shapes = groupPaths(http.map((line) => line.replace(/: .*|\[\]/g, "").replace(" query ", " query.")));
  const routes = http.flatMap((line) => /^[A-Z]+ \/api\/(\S+)$/.exec(line)?.slice(1) ?? []).map((it) => it.split("/"));

  /** The manual says that the library does what the HTTP API does, under the same names. */
  function isMethodShown(group, method) {
    const isVerb = /^(list|get|create|change|delete)$/.test(method);
    const hasRoute = routes.some((route) => route[0] === group && (isVerb || route.includes(method)));
    return hasRoute || new RegExp(`\\b${group}\\.${method}\\b`).test(code);
  }

  return [...groupPaths(lines)].flatMap(([type, paths]) => {
    const name = type.split(" ")[1];
    if (name.includes(".") || !anywhere.has(name)) return [];
    const describing = describedIn.flatMap(([page, types]) => (types.test(type) ? codeOf(pages[page]) : []));
    const words = wordsOf(describing.join("\n"));
    const shape = shapes.get(name) ?? closestShape(paths, shapes);
    const isShown = (path) =>
      name === "Throughline" && path.includes(".")
        ? isMethodShown(...path.split("."))
        : shape?.has(path) || path.split(".").every((word) => words.has(word));
    return [type, ...[...paths].filter(isShown).map((path) => `${type}.${path}`)];
  });
}

/** A body, a query or a part of a schema has no name in the OpenAPI document, so its type is known by its fields. */
function closestShape(paths, shapes) {
  const fields = [...paths].filter((path) => !path.includes("."));
  const shared = (shape) => fields.filter((field) => shape.has(field)).length;
  const [closest] = [...shapes.values()].sort((a, b) => shared(b) - shared(a));
  return shared(closest) > fields.length / 2 ? closest : undefined;
}

/** Gives, for each name and each field below it, the dotted paths that it holds. */
function groupPaths(lines) {
  const groups = new Map();
  for (const parts of lines.map((line) => line.split(".")))
    for (let start = 1; start <= parts.length; start++) {
      const owner = parts.slice(0, start).join(".");
      if (!groups.has(owner)) groups.set(owner, new Set());
      for (let end = start + 1; end <= parts.length; end++) groups.get(owner).add(parts.slice(start, end).join("."));
    }
  return groups;
}
