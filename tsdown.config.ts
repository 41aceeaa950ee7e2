import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { defineConfig, type Rolldown } from "tsdown";

const entry = {
  cli: "src/cli/main.ts",
  throughline: "src/throughline.ts",
  "ai-sdk": "src/library/ai-sdk/index.ts",
  client: "src/client/index.ts",
  pi: "src/client/pi/extension.ts",
  testing: "src/testing/index.ts",
};

/**
 * Loading hundreds of files one by one would double the time of a start, so most libraries are development dependencies,
 * which are bundled. These are bundled too, though users install them: our types or the manual's programs import them.
 */
const bundled = ["@ai-sdk", "ai", "kysely", "zod"];

/** A program starts at an entry, and the CLI goes on to one of the others at once. */
const starts = { ...entry, app: "src/server/app.ts", serve: "src/server/serve.ts", lock: "src/store/folder-lock.ts" };
const modulesOfStart = new Map<string, Set<string>>();

/**
 * Puts the modules that the same starts load into one file. Left alone, the bundler also splits them by each part that
 * is loaded later, and a server would start from over a hundred files.
 */
function chunkOf(id: string, graph: Rolldown.ChunkingContext): string | undefined {
  // The CLI's entry awaits its command, so a part that imported the entry's file would wait for ever.
  if (id === resolve(entry.cli)) return undefined;
  const loaders = Object.entries(starts).filter(([, path]) => modulesFrom(resolve(path), graph).has(id));
  return loaders.map(([name]) => name).join("-") || undefined;
}

function modulesFrom(start: string, graph: Rolldown.ChunkingContext): Set<string> {
  const known = modulesOfStart.get(start);
  if (known) return known;
  const ids = new Set([start]);
  for (const id of ids) for (const imported of graph.getModuleInfo(id)?.importedIds ?? []) ids.add(imported);
  modulesOfStart.set(start, ids);
  return ids;
}

/** Two fifths of zod are its messages in other languages, which the bundler cannot tell to be unused. */
const englishZod: Rolldown.Plugin = {
  name: "english-zod",
  load: { filter: { id: /zod.v4.locales.index\.js$/ }, handler: () => 'export { default as en } from "./en.js";' },
};

/** Node keeps each file's source in memory, and one character beyond Latin-1 makes all of it take twice the room. */
const asciiOnly: Rolldown.Plugin = {
  name: "ascii-only",
  generateBundle(_, bundle) {
    const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
    for (const file of Object.values(bundle)) {
      const isCode = file.type === "chunk" && file.fileName.endsWith(".js");
      if (isCode) file.code = file.code.replace(/[\x80-\uffff]/g, escaped);
    }
  },
};

/** The bundled libraries may be passed on only with their licences. */
const licences: Rolldown.Plugin = {
  name: "licences",
  generateBundle(_, bundle) {
    const ids = Object.values(bundle).flatMap((file) => (file.type === "chunk" ? file.moduleIds : []));
    const folders = new Set(ids.flatMap((id) => /^\/.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(id)?.[0] ?? []));
    const sections = [...folders].sort().map((folder) => {
      const read = (file: string): string => readFileSync(join(folder, file), "utf8").trim();
      const { name, version, license } = JSON.parse(read("package.json"));
      const texts = readdirSync(folder).filter((file) => /^(licen[sc]e|notice)/i.test(file));
      return [`## ${name} ${version} (${license})`, ...texts.map(read)].join("\n\n");
    });
    this.emitFile({ type: "asset", fileName: "LICENSES.md", source: `${sections.join("\n\n")}\n` });
  },
};

export default defineConfig({
  entry,
  outDir: "dist/lib",
  platform: "node",
  target: "node20.19",
  fixedExtension: false,
  dts: true,
  plugins: [englishZod, asciiOnly, licences],
  deps: {
    alwaysBundle: (id, importer) => bundled.includes(id.replace(/\/.*/, "")) && !importer?.endsWith(".d.ts"),
    onlyBundle: false,
  },
  inputOptions: {
    checks: { pluginTimings: false },
    // The `main` of jsonc-parser loads its parts in a way that no bundler can follow.
    resolve: { mainFields: ["module", "main"] },
  },
  outputOptions: {
    comments: { jsdoc: false },
    codeSplitting: { groups: [{ name: chunkOf }], includeDependenciesRecursively: false },
  },
});
