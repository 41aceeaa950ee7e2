import { limits } from "../../chat/limits.ts";
import { RunCommand } from "../../chat/project.ts";
import { parseSettings } from "../../text/claude-files.ts";
import { shellWord } from "../../wording/command-hints.ts";
import { type Bounds, listFiles, previewFile } from "../files.ts";

const lockFiles = { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun" };
const usualNames = ["test", "dev", "start", "build", "lint"];

/** Lists the commands that the files at the top of a folder offer. It only reads, and the usual names come first. */
export async function suggestCommands(bounds: Bounds): Promise<RunCommand[]> {
  const files = new Set((await listFiles(bounds, "")).map(({ name }) => name));
  const read = async (...names: string[]): Promise<string> => {
    const name = names.find((each) => files.has(each));
    return (name && (await previewFile(bounds, name).catch(() => null))?.text) || "";
  };
  const json = async (...names: string[]): Promise<Record<string, unknown>> =>
    Object(parseSettings(await read(...names)).content);

  const { scripts, packageManager } = await json("package.json");
  const manager =
    /^(npm|pnpm|yarn|bun)@/.exec(String(packageManager))?.[1] ??
    Object.entries(lockFiles).find(([name]) => files.has(name))?.[1] ??
    "npm";
  const all = [
    ...commandsOf(`${manager} run`, withoutHooks(Object.keys(Object(scripts)))),
    ...commandsOf("deno task", Object.keys(Object((await json("deno.json", "deno.jsonc")).tasks))),
    ...commandsOf("make", matchesOf(await read("GNUmakefile", "makefile", "Makefile"), /^([a-z][\w-]*) *:(?!:?=)/gim)),
    ...commandsOf("just", matchesOf(await read("justfile", "Justfile"), /^@?([a-z][\w-]*) *:(?!=)/gim)),
    ...commandsOf("cargo", files.has("Cargo.toml") ? ["test", "build", "run"] : []),
    ...(files.has("go.mod") ? [{ name: "test", command: "go test ./..." }] : []),
    ...(files.has("pytest.ini") || (await read("pyproject.toml")).includes("pytest")
      ? [{ name: "test", command: files.has("uv.lock") ? "uv run pytest" : "pytest" }]
      : []),
  ];
  const valid = all.flatMap((each) => RunCommand.safeParse(each).data ?? []);
  const rank = ({ name }: RunCommand): number =>
    usualNames.includes(name) ? usualNames.indexOf(name) : usualNames.length;
  return valid
    .slice(0, limits.runCommands)
    .filter(({ name }, index) => valid.findIndex((each) => each.name === name) === index)
    .sort((a, b) => rank(a) - rank(b));
}

function commandsOf(program: string, names: string[]): RunCommand[] {
  return names.map((name) => ({ name, command: `${program} ${shellWord(name)}` }));
}

function matchesOf(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, name = ""]) => name);
}

/** The package manager runs these by itself. */
function withoutHooks(names: string[]): string[] {
  const hooked = new Set([...names, "install", "publish", "publishOnly", "pack"]);
  return names.filter((name) => name !== "prepare" && !hooked.has(/^(?:pre|post)(.+)/.exec(name)?.[1] ?? ""));
}
