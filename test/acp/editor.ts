import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import Ajv from "ajv/dist/2020.js";
import { expect, onTestFinished } from "vitest";
import { briefCli } from "../harness/cli.ts";

const schema = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json");
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, code: { optimize: false } });
ajv.addSchema({ $id: "acp", $defs: schema.$defs });

/** The schema's own union takes anything as an extension, so a message is held to the definition of its method. */
export function faultsOf(message, methodAsked) {
  const [method, isAnswer] = [message.method ?? methodAsked, !message.method];
  const fits = (name) => schema.$defs[name]["x-method"] === method && name.endsWith("Response") === isAnswer;
  const name = message.error ? "Error" : Object.keys(schema.$defs).find(fits);
  if (message.jsonrpc !== "2.0" || !name) return [{ message, errors: "It is no message of the protocol." }];
  const validate = ajv.getSchema(`acp#/$defs/${name}`);
  return validate(message.error ?? message.result ?? message.params) ? [] : [{ message, errors: validate.errors }];
}

/** An editor that ends with the test, which fails if a line of the agent's output is not in the SDK's schema. */
export async function startEditor(installation) {
  const editor = await launchEditor(installation);
  onTestFinished(async () => {
    await editor.kill();
    expect(editor.faults).toEqual([]);
  });
  return editor;
}

/** Starts `throughline acp` as an editor would. */
export async function launchEditor(installation, clientCapabilities = {}) {
  const [command, ...args] = briefCli;
  const child = spawn(command, [...args, "acp", "--port", "0"], { env: installation.env, cwd: installation.home });
  const closed = once(child, "close");
  const arrivals = new EventEmitter();
  const [messages, faults, asked] = [[], [], new Map()];
  const taken = new Set();
  let lastId = 0;
  createInterface(child.stdout).on("line", (line) => {
    const message = JSON.parse(line);
    faults.push(...faultsOf(message, asked.get(message.id)));
    messages.push(message);
    arrivals.emit("message");
  });
  child.stderr.setEncoding("utf8").on("data", (text) => {
    editor.stderr += text;
  });

  const editor = {
    stderr: "",
    messages,
    faults,
    write(...pieces) {
      for (const piece of [...pieces, "\n"]) child.stdin.write(piece);
    },
    send: (message) => editor.write(JSON.stringify({ jsonrpc: "2.0", ...message })),
    /** Waits for a message that no earlier wait has taken. */
    async next(matches) {
      for (;;) {
        const found = messages.find((message) => !taken.has(message) && matches(message));
        if (found) return taken.add(found) && found;
        await once(arrivals, "message");
      }
    },
    asked: (method = "session/request_permission") => editor.next((message) => message.method === method),
    update: async (type) => (await editor.next(({ params }) => params?.update?.sessionUpdate === type)).params.update,
    choose: ({ id }, optionId) => editor.send({ id, result: { outcome: { outcome: "selected", optionId } } }),
    /** Gives the result, or else the error. */
    async request(method, params) {
      const id = `editor-${++lastId}`;
      asked.set(id, method);
      editor.send({ id, method, params });
      const { result, error } = await editor.next((message) => message.id === id && !message.method);
      return result ?? error;
    },
    open: async (cwd, mcpServers = []) => (await editor.request("session/new", { cwd, mcpServers })).sessionId,
    prompt: (sessionId, text, ...blocks) =>
      editor.request("session/prompt", { sessionId, prompt: [{ type: "text", text }, ...blocks] }),
    set: (sessionId, configId, value) => editor.request("session/set_config_option", { sessionId, configId, value }),
    updates: (type) => messages.flatMap(({ params }) => (params?.update?.sessionUpdate === type ? params.update : [])),
    text: (type = "agent_message_chunk") =>
      editor
        .updates(type)
        .map(({ content }) => content.text ?? `[${content.type}]`)
        .join(""),
    /** The tool calls as an editor would show them now. */
    calls() {
      const calls = new Map();
      for (const update of messages.flatMap(({ params }) => (params?.update?.toolCallId ? params.update : []))) {
        expect(calls.has(update.toolCallId), update.toolCallId).toBe(update.sessionUpdate === "tool_call_update");
        calls.set(update.toolCallId, { ...calls.get(update.toolCallId), ...update });
      }
      return [...calls.values()];
    },
    forget: () => messages.splice(0),
    kill: () => child.kill("SIGKILL") && closed,
    /** Ends the input straight after one last request, which has no line ending. */
    leave(method, params) {
      asked.set("last", method);
      child.stdin.end(JSON.stringify({ jsonrpc: "2.0", id: "last", method, params }));
      return closed;
    },
  };
  child.stdin.on("error", () => {});
  await editor.request("initialize", { protocolVersion: 1, clientCapabilities });
  return editor;
}
