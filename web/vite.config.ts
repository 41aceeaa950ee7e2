import tailwindcss from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";
import { limits } from "../src/chat/limits.ts";

/** The app uses few of the server's limits, and the bundler cannot leave out part of an object. */
const inlineLimits: Plugin = {
  name: "inline-limits",
  transform: {
    filter: { id: { exclude: /node_modules/ }, code: "limits." },
    handler: (code) =>
      code.replace(/(?<![\w./])limits\.(\w+)/g, (text, name: keyof typeof limits) =>
        typeof limits[name] === "number" ? `(${limits[name]})` : text,
      ),
  },
};

export default defineConfig({
  plugins: [react(), tailwindcss(), inlineLimits],
  worker: { format: "es" },
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    // The content security policy refuses fonts that are inlined as data.
    assetsInlineLimit: 0,
    // Some grammars are large, and load only for code in their language. The benchmark watches the first load.
    chunkSizeWarningLimit: 1000,
    // A browser that cannot preload a module still loads it.
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    license: { fileName: "LICENSES.md" },
  },
});
