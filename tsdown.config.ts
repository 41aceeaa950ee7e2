import { defineConfig } from "tsdown";

/** Every start needs these. Loading their hundreds of files one by one would double its time. */
const bundled = [
  ...["@exodus", "@hono", "commander", "cronstrue", "eventsource-parser", "hono", "ignore", "image-meta"],
  ...["jsonc-parser", "kysely", "p-defer", "picomatch", "unbash"],
];

export default defineConfig({
  entry: {
    cli: "src/cli/main.ts",
    throughline: "src/throughline.ts",
    "ai-sdk": "src/library/ai-sdk/index.ts",
    client: "src/client/index.ts",
    pi: "src/client/pi/extension.ts",
    testing: "src/testing/index.ts",
  },
  outDir: "dist/lib",
  platform: "node",
  target: "node20.19",
  fixedExtension: false,
  dts: true,
  deps: {
    alwaysBundle: (id, importer) => bundled.includes(id.replace(/\/.*/, "")) && !importer?.endsWith(".d.ts"),
    onlyBundle: false,
  },
  inputOptions: {
    checks: { pluginTimings: false },
    // The `main` of jsonc-parser loads its parts in a way that no bundler can follow.
    resolve: { mainFields: ["module", "main"] },
  },
});
