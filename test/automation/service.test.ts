import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { httpClient } from "../harness/http.ts";
import { install, isRunning } from "../harness/index.ts";

const oddFolder = `it's "100%" $HOME & <more> \\ é`;

/** Stands in for systemctl and launchctl. It reads the definition, and runs it with no other environment. */
const standIn = String.raw`#!/usr/bin/env node
const fs = require("node:fs");
const [{ HOME }, args] = [process.env, process.argv.slice(2)];
const pidFile = HOME + "/pid";
fs.appendFileSync(HOME + "/calls", args.join(" ") + "\n");
const has = (...verbs) => verbs.some((verb) => args.includes(verb));
const all = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

function readUnit() {
  const unit = fs.readFileSync(HOME + "/.config/systemd/user/throughline.service", "utf8");
  const words = (line) => all(line, /"((?:\\.|[^"\\])*)"/g).map((word) => word.replace(/\\(.)/g, "$1").replace(/%(.)/g, "$1"));
  const command = words(all(unit, /^ExecStart=(.*)/gm)[0]).map((word) => word.replace(/\$(\$|\w+)/g, (_, name) => (name === "$" ? "$" : "")));
  return [command, all(unit, /^Environment=(.*)/gm).map((line) => words(line)[0].split(/=(.*)/))];
}
function readPlist() {
  const [array, dict] = all(fs.readFileSync(args[2], "utf8"), /(<array>.*?<\/array>|  <dict>.*?<\/dict>)/gs);
  const texts = (xml) => all(xml, /<string>([^<]*)<\/string>/g).map((text) => text.replace(/&(\w*);?/g, (_, name) => ({ amp: "&", lt: "<", gt: ">" })[name]));
  return [texts(array), all(dict, /<key>(\w+)/g).map((name, index) => [name, texts(dict)[index]])];
}

if (has("is-active", "print")) {
  if (fs.existsSync(pidFile)) console.log("state = running");
  else process.exitCode = 3;
} else if (has("restart", "bootstrap")) {
  const [[program, ...rest], variables] = has("restart") ? readUnit() : readPlist();
  const env = { HOME, ...Object.fromEntries(variables) };
  const child = require("node:child_process").spawn(program, rest, { env, detached: true, stdio: "ignore" });
  fs.writeFileSync(pidFile, String(child.pid));
  child.unref();
} else if (has("disable", "bootout")) {
  process.kill(Number(fs.readFileSync(pidFile, "utf8")));
  fs.rmSync(pidFile);
}
`;

async function installWith(program) {
  const t = await install({ server: "none" });
  const bin = t.folder({ systemctl: program, launchctl: program });
  for (const name of ["systemctl", "launchctl"]) chmodSync(join(bin, name), 0o755);
  const dataFolder = t.folder({ "config.json": '{"defaultModel":"claude/claude-sonnet-4-5"}' }, oddFolder);
  const env = { PATH: `${bin}:${t.env.PATH}`, THROUGHLINE_DATA: dataFolder, OPENAI_BASE_URL: `${t.api.url}/v1` };
  Object.assign(env, { CLAUDE_CONFIG_DIR: t.folder(), AWS_REGION: "eu-west-1", ANTHROPIC_CUSTOM_HEADERS: "X-Team: 1" });
  return { t, dataFolder, service: (...args) => t.cli(["service", ...args], { env }) };
}

test.each(["systemd", "launchd"])(
  "under %s, the service answers with the keys of the shell that installed it",
  async (init) => {
    const { t, dataFolder, service } = await installWith(standIn);
    const status = async () => JSON.parse((await service("status", "--init", init, "--json")).stdout);
    writeFileSync(join(dataFolder, "service.env"), "\ufeffMINE=kept\r\n\r\nANTHROPIC_API_KEY=stale\r\n");
    const installing = service("install", "--init", init, "--port", "0");
    const pid = await t.pidIn({ path: t.home });
    onTestFinished(() => isRunning(pid) && process.kill(pid));
    expect(await installing).toMatchObject({ code: 0, stdout: expect.stringContaining("The service is running at") });

    const { url, file } = await status();
    const server = httpClient(() => url, t.token);
    const project = await server.post("/api/projects", { path: t.folder() });
    const chat = await server.post(`/api/projects/${project.id}/chats`);
    const turn = await server.post(`/api/chats/${chat.id}/turns`, { text: "hello" });
    expect((await server.get(`/api/turns/${turn.id}?wait=50`)).reply).toBe("You said: hello");
    expect((await server.get("/api/status")).dataFolder).toBe(dataFolder);
    expect(readFileSync(file, "utf8")).not.toMatch(/dummy-key|test-token/);
    expect(readFileSync(join(dataFolder, "service.env"), "utf8")).toMatch(
      /^MINE=kept\n(?!.*stale).*dummy-key-default/s,
    );
    expect(readFileSync(join(dataFolder, "service.env"), "utf8")).toContain(`OPENAI_BASE_URL='${t.api.url}/v1'`);
    for (const name of ["CLAUDE_CONFIG_DIR", "AWS_REGION", "ANTHROPIC_CUSTOM_HEADERS"])
      expect(readFileSync(join(dataFolder, "service.env"), "utf8")).toContain(`\n${name}=`);
    expect(statSync(join(dataFolder, "service.env")).mode & 0o777).toBe(0o600);

    await service("uninstall", "--init", init);
    await expect.poll(() => isRunning(pid)).toBe(false);
    expect(await status()).toMatchObject({ installed: false, running: false });
  },
);

test("--print changes nothing, and an init system's refusal is passed on", async () => {
  const { t, dataFolder, service } = await installWith("#!/bin/sh\necho Failed to connect to bus >&2\nexit 1\n");
  const { stdout } = await service("install", "--init", "systemd", "--print");
  expect(stdout).toContain(String.raw`it's \"100%%\" $$HOME & <more> \\ é/service.env"`);
  expect([existsSync(join(t.home, ".config")), existsSync(join(dataFolder, "service.env"))]).toEqual([false, false]);

  const refused = await service("install", "--init", "systemd");
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("Failed to connect to bus") });
  expect((await service("status", "--init", "systemd")).stdout).toContain("not installed");
});
