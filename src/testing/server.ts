import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { anthropic } from "./anthropic/format.ts";
import { sendJson } from "./delivery.ts";
import { type ApiState, exchange } from "./exchange.ts";
import { type Format, Refusal } from "./format.ts";
import { gemini } from "./gemini/format.ts";
import { checkKey, type Incoming, readAs, receive } from "./incoming.ts";
import { ModelServer } from "./model-server.ts";
import { openaiChat } from "./openai/chat.ts";
import { ChatgptBackend, chatgptResponses } from "./openai/chatgpt.ts";
import { createOpenaiResponses } from "./openai/responses.ts";
import { PromptCache } from "./prompt-cache.ts";
import { Replies } from "./replies.ts";
import { tokensIn } from "./tokens.ts";
import type { RecordedRequest, ScriptedApi, ScriptedApiOptions } from "./types.ts";

type Routes = [path: RegExp, format: Format][];

export async function startScriptedApi(options: ScriptedApiOptions = {}): Promise<ScriptedApi> {
  const requests: RecordedRequest[] = [];
  const state: ApiState = {
    cache: new PromptCache(options.now ?? Date.now, options.cacheFile),
    replies: new Replies(),
    modelServer: new ModelServer(options.models),
    contextTokens: new Map(Object.entries(options.contextTokens ?? {})),
    record: (request) => options.record !== false && requests.push(request),
  };
  if (options.script) state.replies.use(options.script);
  const routes: Routes = [
    [/^\/v1\/messages(\/count_tokens)?$/, anthropic],
    [/^\/v1\/chat\/completions$/, openaiChat],
    [/^\/v1\/responses$/, createOpenaiResponses()],
    [chatgptResponses, createOpenaiResponses()],
    [/^\/v1beta\/models\/.+:(streamGenerateContent|generateContent)$/, gemini],
  ];

  const chatgpt = new ChatgptBackend(Date.now());
  const server = createServer({ noDelay: true }, (request, response) => {
    chatgpt
      .serve(request, response)
      .then((isServed) => isServed || state.modelServer.serve(request, response))
      .then((isServed) => (isServed ? undefined : serve(state, routes, request, response)))
      .catch(() => response.destroy());
  });
  // Closing an idle connection races with a client that reuses it, which would be a fault nobody scripted.
  server.keepAliveTimeout = 0;
  await once(server.listen(options.port ?? 0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url,
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "dummy-key",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      OPENAI_BASE_URL: `${url}/v1`,
      OPENAI_API_KEY: "dummy-key",
    },
    requests,
    chatgpt: { plan: chatgpt.plan, login: (expiresAt = Date.now() + 3600_000) => chatgpt.login(expiresAt) },
    models: state.modelServer.models,
    next: (...replies) => state.replies.enqueue(replies),
    use: (script) => state.replies.use(script),
    close: () =>
      new Promise((closed) => {
        server.close(() => closed());
        server.closeAllConnections();
      }),
  };
}

async function serve(
  state: ApiState,
  routes: Routes,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const url = new URL(request.url ?? "/", "http://127.0.0.1");
  const format = request.method === "POST" ? routes.find(([path]) => path.test(url.pathname))?.[1] : undefined;
  if (!format) return answerUnrouted(request, url, response);
  const incoming = await receive(request, url);
  try {
    if (url.pathname.endsWith("/count_tokens"))
      sendJson(response, 200, { input_tokens: countTokens(format, incoming) });
    else await exchange(state, format, incoming, response);
  } catch (error) {
    const failure = error instanceof Refusal ? error : { status: 500, message: `The script failed: ${error}` };
    sendJson(response, failure.status, format.errorBody(failure), { "x-should-retry": "false" });
  }
}

function countTokens(format: Format, incoming: Incoming): number {
  checkKey(format, incoming);
  return tokensIn(readAs(format, incoming).cachePoints.reduce((sum, point) => sum + point.bytes, 0));
}

/** The Claude binary probes for a connection before it sends anything. */
function answerUnrouted({ method }: IncomingMessage, { pathname }: URL, response: ServerResponse): void {
  const isProbe = method === "HEAD" || (method === "GET" && ["/", "/api/hello"].includes(pathname));
  const notFound = { status: 404, message: `The scripted API does not serve ${method} ${pathname}.` };
  sendJson(response, isProbe ? 200 : 404, isProbe ? {} : anthropic.errorBody(notFound));
}
