import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bash } from "../harness/index.ts";

export function git(t, folder, ...args) {
  return execFileSync("git", args, { cwd: folder, env: t.env, encoding: "utf8", stdio: "pipe" }).trimEnd();
}

/** A repository on the branch main with these files committed. It also tells git who the user is. */
export function repository(t, files = { "README.md": "# Hello\n" }, name = undefined) {
  // Otherwise each commit would start a second git, to see whether it should tidy up.
  const settings = "[user]\nname = Test\nemail = test@example.invalid\n[maintenance]\nauto = false\n";
  writeFileSync(join(t.home, ".gitconfig"), settings);
  const path = t.folder(files, name);
  git(t, path, "init", "--initial-branch=main");
  git(t, path, "add", ".");
  git(t, path, "commit", "--message=First");
  return path;
}

/** A turn in which the agent runs one command. */
export function run(t, chat, command, more = undefined) {
  t.api.next(bash(command), "Done.");
  return t.say(chat, `Run ${command}`, more);
}

export const read = (...steps) => readFileSync(join(...steps), "utf8");

/** Changes as in "added a.txt". */
export const summary = ({ files }) => files.map(({ status, path }) => `${status} ${path}`);

function filesUnder(folder) {
  return readdirSync(folder, { recursive: true }).filter((name) => lstatSync(join(folder, name)).isFile());
}

export function fingerprint(folder) {
  const hash = (name) =>
    createHash("sha256")
      .update(readFileSync(join(folder, name)))
      .digest("hex");
  return Object.fromEntries(filesUnder(folder).map((name) => [name, hash(name)]));
}

export function filesHolding(folder, text) {
  return filesUnder(folder).filter((name) => readFileSync(join(folder, name)).includes(text));
}
