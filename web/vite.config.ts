import tailwindcss from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react(), tailwindcss()],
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
  },
});
