import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Rolldown } from "tsdown";

/** Bundles the simulation's scripts into a temporary folder. A bundle loads much faster than the source does. */
export function startBundling() {
  const folder = mkdtempSync(join(tmpdir(), "throughline-"));
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  let count = 0;
  return {
    /** Gives the bundle's path. `sources` maps a file's path to the text that takes its place. */
    async bundle(script, sources = new Map()) {
      const file = join(folder, `${count++}.mjs`);
      await Rolldown.build({
        input: join(import.meta.dirname, script),
        platform: "node",
        external: /^[^./]/,
        treeshake: false,
        logLevel: "silent",
        plugins: sources.size > 0 ? [{ name: "replace", load: (id) => sources.get(id) }] : [],
        output: { file, codeSplitting: false },
      });
      return file;
    },
    close: () => rmSync(folder, { recursive: true }),
  };
}
