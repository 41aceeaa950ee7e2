// Packs Throughline, installs it into an empty folder and uses it there. With --release it also installs the last commit
// from git, and the tarball on a newer Node.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { smokeTest } from "./smoke-test.mjs";

const isRelease = process.argv.includes("--release");
const ltsNode = isRelease ? findLtsNode() : null;
const root = mkdtempSync(join(tmpdir(), "throughline-package-"));

function findLtsNode() {
  const node = resolve(process.env.NODE_LTS || process.execPath);
  const major = existsSync(node) && Number(/\d+/.exec(execFileSync(node, ["--version"])));
  if (major > 20) return node;
  console.error(`${node} is no Node after 20. Set NODE_LTS to the \`node\` program of the current long-term release.`);
  process.exit(1);
}

function run(command, args, options = {}) {
  execFileSync(command, args, { stdio: ["ignore", 2, 2], ...options });
}

function install(name, args, env = {}) {
  console.error(`Installing: ${name}`);
  const cwd = join(root, name);
  mkdirSync(cwd);
  // Without what `npm run` has set, which would lead npm back to this repository.
  const own = Object.entries(process.env).filter(([key]) => !/^npm_(?!config_(registry|cache)$)/.test(key));
  const quiet = ["--prefer-offline", "--no-audit", "--no-fund", "--loglevel=error"];
  run("npm", ["install", "--prefix", cwd, ...quiet, ...args], { cwd, env: { ...Object.fromEntries(own), ...env } });
  return cwd;
}

try {
  run("npm", ["pack", "--pack-destination", root, "--loglevel=error"]);
  const tarball = join(root, readdirSync(root)[0]);
  run("publint", ["run", "--strict", tarball]);
  run("attw", ["--profile", "esm-only", "--format", "ascii", "--no-definitely-typed", tarball]);

  await smokeTest(install("tarball", [tarball]));

  if (ltsNode) {
    await smokeTest(install("git", [`git+${pathToFileURL(".").href.replace(/\/$/, "")}`]));
    const env = { PATH: `${dirname(ltsNode)}:${process.env.PATH}` };
    await smokeTest(install("lts", [tarball], env), ltsNode);
  }
  console.error("The package works.");
} finally {
  rmSync(root, { recursive: true, force: true });
}
