import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { candidatesFor } from "../src/cli/completion.ts";
import { createProgram } from "../src/cli/program.ts";
import { briefCli, runCli } from "./harness/cli.ts";
import { install } from "./harness/index.ts";

test.each([
  ["imp", ["import", "imports"]],
  ["--demo chats ren", ["rename"]],
  ["send --de", ["--demo"]],
  ["send --permissions a", ["ask", "acceptEdits", "allow"]],
  ["send --permissions = pl", ["plan"]],
  ["send --permissions=pl", ["--permissions=plan"]],
  ["send --chat chats --perm", ["--permissions"]],
  ["completions ", ["bash", "zsh", "fish"]],
  ["import ", []],
  ["send -- --", []],
])("%j completes to %j", (line, words) => {
  expect(candidatesFor(createProgram(), line.split(" ")).map(({ word }) => word)).toEqual(words);
});

const setups = {
  bash: ["bash --norc -i", "source <(throughline completions bash)"],
  zsh: ["zsh -f -i", "autoload -U compinit; compinit -u -D; source <(throughline completions zsh)"],
  fish: ["fish -N -i", "set fish_autosuggestion_enabled 0; throughline completions fish | source"],
};

const lacksShells = Object.keys(setups).some((shell) => spawnSync(shell, ["--version"]).error);
if (lacksShells) console.warn("Skipping the tests of Tab in real shells: they need bash, zsh and fish.");

test.skipIf(lacksShells).each(Object.keys(setups))(
  "Tab in %s completes a command, an option, a choice and a file",
  async (shell) => {
    const t = await install({ server: "none" });
    // Anything but a completion is only written down.
    const throughline = `#!/bin/sh\n[ "$1" = completions ] && exec '${briefCli.join("' '")}' "$@"\necho "$*" > typed`;
    const cwd = t.folder({ throughline, "notes.txt": "" });
    chmodSync(join(cwd, "throughline"), 0o755);
    const [command, setup] = setups[shell];
    // zsh's zpty is the terminal.
    const typist = `zmodload zsh/zpty; zpty shell ${command}; zpty -w shell "$1; echo SET''UP"; zpty -r shell _ '*SETUP*'
    zpty -w shell "$2; exit"; zpty -r shell > /dev/null; cat typed`;
    const env = { ...t.env, PATH: `${cwd}:${t.env.PATH}`, TERM: "dumb" };
    const line = "throughline sen\t--permi\tpl\tnot\t";
    const { stdout } = await runCli(["zsh", "-fc", typist, "typist"], [setup, line], { cwd, env });
    expect(stdout).toBe("send --permissions plan notes.txt\n");
  },
);
