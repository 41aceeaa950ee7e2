import { defineConfig } from "tsdown";

export default defineConfig({
  entry: {
    cli: "src/cli/main.ts",
    throughline: "src/throughline.ts",
    "ai-sdk": "src/library/ai-sdk/index.ts",
    testing: "src/testing/index.ts",
  },
  outDir: "dist/lib",
  platform: "node",
  target: "node20.19",
  fixedExtension: false,
  dts: true,
  // Loading their hundreds of files one by one would double the time to start.
  deps: {
    alwaysBundle: (id, importer) => /^(kysely|hono|@hono)\b/.test(id) && !importer?.endsWith(".d.ts"),
    onlyBundle: false,
  },
  inputOptions: { checks: { pluginTimings: false } },
});
