import { defineConfig } from "tsdown";

export default defineConfig({
  entry: { cli: "src/cli/main.ts", throughline: "src/throughline.ts", testing: "src/testing/index.ts" },
  outDir: "dist/lib",
  platform: "node",
  target: "node20.19",
  fixedExtension: false,
  dts: true,
  inputOptions: { checks: { pluginTimings: false } },
});
