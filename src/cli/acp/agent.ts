import {
  type AgentContext,
  agent,
  type ClientCapabilities,
  type InitializeResponse,
  type McpServer,
  methods,
  PROTOCOL_VERSION,
  RequestError,
} from "@agentclientprotocol/sdk";
import { messageOf } from "../../base/errors.ts";
import type { Chat } from "../../chat/chat.ts";
import { notFound, Problem, type ProblemKind } from "../../chat/problem.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { version } from "../../setup/version.ts";
import { hint } from "../hints.ts";
import { Editor } from "./editor.ts";
import { listSessions } from "./folders.ts";
import { mcpServersOf } from "./new-turn.ts";
import { PlannedChat } from "./planned-chat.ts";
import type { Server } from "./server.ts";
import { Session } from "./session.ts";
import { changesOf, describeSettings, readSettings } from "./settings.ts";
import { stdioStream } from "./stdio.ts";

const introduction: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: "throughline", title: "Throughline", version },
  authMethods: [],
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { list: {}, resume: {}, close: {} },
  },
};

type Opening = { client: AgentContext; params: { mcpServers?: McpServer[] } };
type Opened = ReturnType<typeof describeSettings> & { sessionId: string };

/** Speaks the Agent Client Protocol over stdio until the editor leaves. Turns that are running then go on. */
export async function serveEditor(server: Server): Promise<void> {
  const sessions = new Map<string, Session>();
  let capabilities: ClientCapabilities = {};

  async function open(
    { client, params }: Opening,
    find: (api: Client) => Promise<Chat | PlannedChat>,
    replay = false,
  ): Promise<Opened> {
    const mcpServers = params.mcpServers && mcpServersOf(params.mcpServers);
    const api = await server.findOrStart();
    const found = await find(api);
    const [chat, planned] = found instanceof PlannedChat ? [found.shown, found] : [found, undefined];
    const settings = await readSettings(api, chat);
    const sessionId = settings.chat.id;
    const session = new Session(server, new Editor(client, capabilities, sessionId), api, settings, {
      mcpServers,
      planned,
    });
    sessions.get(sessionId)?.close();
    if (replay && !planned) await session.replay();
    // The editor may have left meanwhile, or have opened the same chat again.
    connection.signal.throwIfAborted();
    sessions.get(sessionId)?.close();
    sessions.set(sessionId, session);
    // Its first update waits for the server, and so comes after the answer that names the session.
    session.start();
    return { sessionId, ...describeSettings(settings) };
  }

  async function reopen(request: Opening & { params: { sessionId: string } }, replay: boolean): Promise<object> {
    const id = request.params.sessionId;
    const { sessionId, ...settings } = await open(
      request,
      async (api) => sessions.get(id)?.planned ?? readChat(api, id),
      replay,
    );
    return settings;
  }

  function sessionOf({ sessionId }: { sessionId: string }): Session {
    const session = sessions.get(sessionId);
    if (session && !session.isClosed) return session;
    throw new Problem("not_found", `No session ${JSON.stringify(sessionId)} is open.`, "Load it, or start a new one.");
  }

  const { session: method } = methods.agent;
  const connection = agent({ name: "throughline" })
    .onRequest(methods.agent.initialize, ({ params }) => {
      capabilities = params.clientCapabilities ?? {};
      return introduction;
    })
    .onRequest(
      method.new,
      handler((request) => open(request, (api) => PlannedChat.in(api, request.params.cwd))),
    )
    .onRequest(
      method.load,
      handler((request) => reopen(request, true)),
    )
    .onRequest(
      method.resume,
      handler((request) => reopen(request, false)),
    )
    .onRequest(
      method.list,
      handler(async ({ params }) => listSessions(await server.findOrStart(), params)),
    )
    .onRequest(
      method.close,
      handler(async ({ params }) => {
        await sessionOf(params).stopAndClose();
        sessions.delete(params.sessionId);
        return {};
      }),
    )
    .onRequest(
      method.setConfigOption,
      handler(async ({ params }) => {
        const session = sessionOf(params);
        await session.change(changesOf(params.configId, params.value));
        return { configOptions: describeSettings(session.settings).configOptions };
      }),
    )
    .onRequest(
      method.setMode,
      handler(async ({ params }) => {
        await sessionOf(params).change(changesOf("mode", params.modeId));
        return {};
      }),
    )
    .onRequest(
      method.prompt,
      handler(async ({ params, signal }) => {
        const session = sessionOf(params);
        // The signal also aborts when the editor leaves, which must not stop the turn.
        signal.addEventListener("abort", () => connection.signal.aborted || void session.cancel());
        return { stopReason: await session.prompt(params.prompt) };
      }),
    )
    .onNotification(method.cancel, ({ params }) => sessions.get(params.sessionId)?.cancel())
    .connect(stdioStream());
  await connection.closed;
  for (const session of sessions.values()) session.close();
}

async function readChat(api: Client, id: string): Promise<Chat> {
  // The id becomes a part of a URL.
  if (!/^[\w-]+$/.test(id)) throw notFound("chat", id);
  const chat = await unwrap(api.chats[":id"].$get({ param: { id } }));
  if (chat.trashedAt) throw new Problem("gone", "This chat is in the trash.", "Restore it, or start a new chat.");
  return chat;
}

const invalidParams = -32_602;
const internalError = -32_603;
const resourceNotFound = -32_002;
const errorCodes: Partial<Record<ProblemKind, number>> = {
  invalid: invalidParams,
  too_large: invalidParams,
  not_found: resourceNotFound,
  gone: resourceNotFound,
};

/** Makes a request's handler. An editor shows an error's message, so that holds the cause and the remedy. */
function handler<Request, Result>(handle: (request: Request) => Promise<Result>): typeof handle {
  return (request) =>
    handle(request).catch((error) => {
      const code = error instanceof Problem ? errorCodes[error.kind] : undefined;
      throw new RequestError(code ?? internalError, hint(messageOf(error)));
    });
}
