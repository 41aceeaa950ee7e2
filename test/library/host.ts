import { onTestFinished } from "vitest";
import { createThroughline } from "../../src/throughline.ts";
import { install } from "../harness/index.ts";
import { placeEmptyDatabase } from "../harness/installation.ts";

export const user = (content) => ({ role: "user", content });
export const assistant = (content) => ({ role: "assistant", content });
export const call = (name, input = {}) => ({ name, input });

export const weather = {
  name: "weather",
  description: "Tells the weather in a city.",
  inputSchema: { type: "object", properties: { city: { type: "string" } } },
};

/** Answers a reply's calls, in their order. */
export function results({ message }, ...contents) {
  const calls = message.content.filter(({ type }) => type === "tool_call");
  const content = contents.map((content, at) => ({ type: "tool_result", callId: calls[at].id, content }));
  return { role: "tool", content };
}

/** What a request said, as "role: text", without what the runtime adds. */
export function said({ messages }) {
  return messages.flatMap(({ role, blocks }) =>
    blocks.flatMap(({ type, name, text }) => {
      if (type === "thinking" || text?.startsWith("<system-reminder>")) return [];
      return `${type === "text" ? role : type}: ${(name ?? text ?? "").trim()}`;
    }),
  );
}

/** An installation with no server and an open library, and a host on it that keeps one list of messages. */
export async function startHost({ driveMode = "session", model = undefined, ...options } = {}) {
  const t = await install({ ...options, server: "none" });
  if (!t.env.THROUGHLINE_DATABASE_URL) await placeEmptyDatabase(t.dataFolder);
  const open = () => createThroughline({ env: t.env });
  const host = {
    library: await open(),
    messages: [],
    /** How a call goes on from a turn that ended cleanly. */
    warm: driveMode === "batch" ? "reattach/batch_mode" : "delta/prefix_matched",
    get conversations() {
      return host.library.conversations;
    },
    stream: (messages, more) => host.conversations.stream({ ...host.settings, messages, ...more }),
    /** Makes a list the host's, with the reply at its end. */
    async ask(messages, more) {
      const reply = await host.stream(messages, more).result;
      host.messages = [...messages, reply.message];
      return reply;
    },
    say: (message, more) => host.ask([...host.messages, message.role ? message : user(message)], more),
    async restart() {
      await host.library.close();
      host.library = await open();
    },
  };
  onTestFinished(() => host.library.close());
  const project = await host.library.projects.create({ path: t.folder(), driveMode });
  host.settings = { key: "session 1", system: "You are Marmot.", tools: [weather], projectId: project.id, model };
  return { t, host, project };
}
