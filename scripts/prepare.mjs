// Installs and builds whatever is missing or out of date, so that `npm start` and `npm test` work on a fresh clone.
// It runs before any package is installed, so it uses only Node itself.
import { spawnSync } from "node:child_process";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`Node ${process.version} is too old. Install Node 20.19 or later.`);
  process.exit(1);
}

function changedAt(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.mtimeMs ?? 0;
  return Math.max(stats.mtimeMs, ...readdirSync(path).map((name) => changedAt(join(path, name))));
}

function npm(...args) {
  // Only a failure's output is shown, because the tools' warnings, such as of an old Node, are not meant for users.
  const { status, stdout, stderr } = spawnSync("npm", args, { encoding: "utf8", maxBuffer: Infinity });
  if (status === 0) return;
  console.error(`${stdout ?? ""}${stderr ?? ""}`);
  console.error(`\`npm ${args.join(" ")}\` failed. Its output above says why.`);
  process.exit(1);
}

// npm itself runs this at the end of an install, such as one from git. Then only the build is left.
const isInstalling = process.env.npm_lifecycle_event === "prepare" && !/^(pack|publish)$/.test(process.env.npm_command);
const hasTools = changedAt("node_modules/.bin/tsdown") > 0;
// As after `npm ci --omit=dev`.
if (isInstalling && !hasTools) process.exit(0);

// npm writes this file last, so an install that was cut short is run again.
const installedAt = changedAt("node_modules/.package-lock.json");
if (!isInstalling && (installedAt < changedAt("package-lock.json") - 2000 || !hasTools)) {
  console.error("Installing packages.");
  // No package needs its install script, and ours would build before it is known whether types are wanted.
  const flags = [
    "--include=dev",
    "--ignore-scripts",
    "--prefer-offline",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
  ];
  npm(installedAt ? "install" : "ci", ...flags);
}
if (process.argv.includes("--no-build")) process.exit(0);

const sources = ["src", "web", "package.json", "package-lock.json", "tsdown.config.ts"];
const isStale = changedAt("dist/built") < Math.max(...sources.map(changedAt));
// Type declarations take most of a build's time, and a server needs none. Building them for `npm link` would also take
// its files from the server that `npm start` runs.
const needsTypes = process.env.npm_lifecycle_event !== "start" && process.env.npm_command !== "link";
if (isStale || (needsTypes && !changedAt("dist/lib/throughline.d.ts"))) {
  console.error("Building.");
  npm("run", "--silent", "build", ...(needsTypes ? [] : ["--", "--no-dts"]));
  writeFileSync("dist/built", "");
}
