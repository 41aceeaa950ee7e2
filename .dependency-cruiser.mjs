// A layer imports only from those before it. docs/architecture.md says what each is for.
const layers = [
  ["src/base/"],
  ["src/chat/"],
  ["src/text/", "src/wording/"],
  ["src/continuity/", "src/network/"],
  ["src/store/"],
  ["src/runtimes/", "src/trust/"],
  ["src/workspace/"],
  ["src/providers/", "src/cluster/"],
  ["src/prompts/", "src/events/"],
  ["src/engine/"],
  ["src/projects/", "src/history/", "src/access/", "src/operations/"],
  ["src/automation/"],
  ["src/library/"],
  ["src/setup/"],
  ["src/throughline.ts"],
  ["src/server/"],
  ["src/client/"],
  ["src/cli/"],
];

const anyOf = (paths) => `^(${paths.join("|")})`;
const rule = (name, from, to) => ({ name, severity: "error", from, to });

export default {
  forbidden: [
    ...layers
      .slice(0, -1)
      .map((layer, index) => rule("layers", { path: anyOf(layer) }, { path: anyOf(layers.slice(index + 1).flat()) })),
    rule("scripted-api-stands-alone", { path: "^src/testing/" }, { path: "^src/", pathNot: "^src/testing/" }),
    rule(
      "only-the-demo-is-scripted",
      { path: "^src/", pathNot: "^src/(testing/|cli/installation.ts)" },
      { path: "^src/testing/" },
    ),
    rule(
      "no-io",
      { path: "^src/(base|chat|text|wording|continuity)/" },
      { dependencyTypes: ["core"], pathNot: "crypto|buffer|path" },
    ),
    rule(
      "quirks-stay-in-their-runtime",
      { path: "^src/(engine|workspace|prompts|cluster|server|store)/" },
      { path: "^src/runtimes/[^/]+/", pathNot: "^src/runtimes/(tools|permissions)/" },
    ),
    rule(
      "engine-only-through-its-index",
      { pathNot: "^src/engine/" },
      { path: "^src/engine/", pathNot: "^src/engine/index.ts" },
    ),
    rule("server-has-no-web", { path: "^src/" }, { path: "^web/" }),
    rule(
      "web-knows-only-the-client",
      { path: "^web/" },
      {
        path: "^src/",
        pathNot: "^src/(base/|chat/|text/|wording/|server/client.ts)",
        dependencyTypesNot: ["type-only"],
      },
    ),
    rule("no-cycles", {}, { circular: true }),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    exclude: { path: "\\.(test|fixture)\\.tsx?$" },
    tsPreCompilationDeps: true,
  },
};
