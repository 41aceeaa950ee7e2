import type { DetailedReply } from "../../testing/index.ts";
import type { FailureKind } from "../failure.ts";
import type { ApiName } from "./chat.fixture.ts";

type Raw = NonNullable<DetailedReply["raw"]>;

/** A case with no `fails` ends as a whole reply. One that fails as `too_long` is summarised and tried again. */
export interface StreamCase {
  sends: string;
  /** This is an issue or pull request on GitHub, a client that handles the shape, or the server that sends it. */
  source: string;
  raw: Raw;
  api?: ApiName;
  text?: string;
  thinking?: string;
  /** These are the arguments of the calls that are run. */
  calls?: object[];
  usage?: { inputTokens?: number; cacheReadTokens?: number; cacheWriteTokens?: number; outputTokens?: number };
  costUsd?: number;
  notice?: string;
  fails?: [kind: FailureKind, detail?: string];
}

const data = (value: unknown): string => `data: ${JSON.stringify(value)}\n\n`;
const done = "data: [DONE]\n\n";
const delta = (fields: object, more: object = {}): string => data({ choices: [{ index: 0, delta: fields, ...more }] });
const say = (...chunks: string[]): string => chunks.map((content) => delta({ content })).join("");
const finish = (reason: string, more: object = {}): string => delta({}, { finish_reason: reason, ...more });
const stop = finish("stop") + done;
const counts = { prompt_tokens: 100, completion_tokens: 7 };
const usage = (more: object = {}): string => data({ choices: [], usage: { ...counts, ...more } });
const stream = (...body: string[]): Raw => ({ body });
const json = (status: number, body: unknown): Raw => ({
  status,
  contentType: "application/json",
  body: JSON.stringify(body),
});
const refusal = (message: string, status = 400): Raw => json(status, { error: { message } });
const routed = (status: number, raw: unknown, more: object = {}): Raw =>
  json(status, { error: { message: "Provider returned error", code: status, metadata: { raw, ...more } } });
const page = (status: number, title: string, doctype = "<!DOCTYPE html>\n"): Raw => ({
  status,
  contentType: "text/html",
  body: `${doctype}<html>\r\n<head><title>${title}</title><style>p{}</style></head><body><hr></body></html>`,
});

const [a, b] = [{ pattern: "a" }, { pattern: "b" }];
const [jsonA, jsonB] = [JSON.stringify(a), JSON.stringify(b)];
const call = (head: object, args: unknown, name: string | null = "Glob"): string =>
  delta({ tool_calls: [{ ...head, function: { name, arguments: args } }] });
const more = (head: object, args: string): string => call(head, args, null);
const calling = (...frames: string[]): Raw => stream(...frames, finish("tool_calls"), done);

const gemini = (finishReason: string, text = "Half"): Raw =>
  stream(data({ candidates: [{ content: { role: "model", parts: text ? [{ text }] : [] }, finishReason }] }));
const responses = (type: string, response: object): Raw =>
  stream(
    data({ type: "response.output_item.added", output_index: 0, item: { type: "message", id: "msg_1" } }),
    data({ type: "response.output_text.delta", item_id: "msg_1", output_index: 0, delta: "Half" }),
    data({ type, sequence_number: 2, response: { usage: { input_tokens: 9, output_tokens: 1 }, ...response } }),
  );

/** This marks a shape that follows from others, and for which no report was found. */
const unseen = "no source";
const outputLimit = "The reply reached the model's output limit.";
const tooLong: Pick<StreamCase, "fails"> = { fails: ["too_long"] };
const overContext = "the request exceeds the available context size, try increasing it";

type Row = [sends: string, source: string, raw: Raw, right: Partial<StreamCase>];

// biome-ignore format: A table reads best with one case to a line.
const rows: Row[] = [
  // How a reply ends.
  ["a reply, usage and [DONE], but no finish reason", "earendil-works/pi#8473", stream(say("Hi"), usage(), done), { text: "Hi", usage: { inputTokens: 100 } }],
  ["a call and [DONE], but no finish reason", "earendil-works/pi#8473", stream(call({ index: 0, id: "c" }, jsonA), done), { calls: [a] }],
  ["half a call and [DONE]", "earendil-works/pi#8473", stream(call({ index: 0, id: "c" }, '{"pat'), done), { fails: ["connection", "call to Glob"] }],
  ["nothing but [DONE]", "earendil-works/pi#8473", stream(done), { fails: ["connection", "no reply"] }],
  ["text, and neither a finish reason nor [DONE]", "can1357/oh-my-pi#9433", stream(say("Half")), { fails: ["connection"] }],
  ["half a chunk", "can1357/oh-my-pi#9433", stream(say("Half"), 'data: {"choi'), { fails: ["connection"] }],
  ["an empty finish reason in each chunk, then no more", "sgl-project/sglang#3912", stream(delta({ content: "Half" }, { finish_reason: "" })), { fails: ["connection"] }],
  ["[DONE] with no blank line after it", "darshi1337/apogee#139", stream(say("Hi"), "data: [DONE]"), { text: "Hi" }],
  ["the finish reason end", "earendil-works/pi#2116", stream(say("Hi"), finish("end"), done), { text: "Hi" }],
  ["the finish reason network_error", "NousResearch/hermes-agent#92161", stream(say("Half"), finish("network_error"), done), { fails: ["overload", "network_error"] }],
  ["the finish reason abort", "vLLM's FinishReason", stream(say("Half"), finish("abort"), done), { fails: ["overload", "abort"] }],
  ["the finish reason abort, then stop", unseen, stream(say("Half"), finish("abort"), stop), { fails: ["overload", "abort"] }],
  ["the finish reason repetition", "vLLM's FinishReason", stream(say("Half"), finish("repetition"), done), { fails: ["other", "repetition"] }],
  ["the finish reason failed", unseen, stream(say("Half"), finish("failed"), done), { fails: ["overload", "(failed)"] }],
  ["the finish reason interrupted", unseen, stream(say("Half"), finish("interrupted"), done), { fails: ["overload", "interrupted"] }],
  ["the finish reason insufficient_system_resource", "DeepSeek", stream(say("Half"), finish("insufficient_system_resource"), done), { fails: ["overload", "insufficient_system_resource"] }],
  ["the finish reason error", "Mistral", stream(say("Half"), finish("error"), done), { fails: ["overload", "(error)"] }],
  ["stop, with network_error as the native reason", "earendil-works/pi#8511", stream(finish("stop", { native_finish_reason: "network_error" }), done), { fails: ["overload", "network_error"] }],
  ["stop, with end_turn as the native reason", "earendil-works/pi#8511", stream(say("Hi"), finish("stop", { native_finish_reason: "end_turn" }), done), { text: "Hi" }],
  ["the finish reason length", "OpenAI", stream(say("Half"), finish("length"), done), { text: "Half", notice: outputLimit }],
  ["length before a call's arguments", unseen, stream(call({ index: 0, id: "c" }, ""), finish("length"), done), { fails: ["other", "output limit"] }],
  ["the finish reason content_filter", "OpenAI", stream(say("Half"), finish("content_filter"), done), { fails: ["other", "declined to answer (content_filter)"] }],
  ["OTHER", "@ai-sdk/google", gemini("OTHER"), { api: "gemini", fails: ["overload", "OTHER"] }],
  ["UNEXPECTED_TOOL_CALL", "@ai-sdk/google", gemini("UNEXPECTED_TOOL_CALL", ""), { api: "gemini", fails: ["overload", "UNEXPECTED_TOOL_CALL"] }],
  ["MALFORMED_FUNCTION_CALL", "@ai-sdk/google", gemini("MALFORMED_FUNCTION_CALL", ""), { api: "gemini", fails: ["overload", "MALFORMED_FUNCTION_CALL"] }],
  ["MISSING_THOUGHT_SIGNATURE", "@ai-sdk/google", gemini("MISSING_THOUGHT_SIGNATURE", ""), { api: "gemini", fails: ["rejected", "MISSING_THOUGHT_SIGNATURE"] }],
  ["RECITATION", "@ai-sdk/google", gemini("RECITATION"), { api: "gemini", fails: ["other", "RECITATION"] }],
  ["MODEL_ARMOR", "Vertex AI's FinishReason", gemini("MODEL_ARMOR"), { api: "gemini", fails: ["other", "MODEL_ARMOR"] }],
  ["MAX_TOKENS", "@ai-sdk/google", gemini("MAX_TOKENS"), { api: "gemini", text: "Half", notice: outputLimit }],
  ["a blocked prompt", "@ai-sdk/google", stream(data({ promptFeedback: { blockReason: "OTHER" } })), { api: "gemini", fails: ["other", "declined to answer (OTHER)"] }],
  ["a failed response", "@ai-sdk/openai", responses("response.failed", { error: { code: "server_error", message: "It broke." } }), { api: "responses", fails: ["overload", "It broke."] }],
  ["a failed response with no error", "@ai-sdk/openai", responses("response.failed", {}), { api: "responses", fails: ["overload"] }],
  ["a response that its limit left incomplete", "@ai-sdk/openai", responses("response.incomplete", { incomplete_details: { reason: "max_output_tokens" } }), { api: "responses", text: "Half", notice: outputLimit }],
  ["a response that a filter left incomplete", "@ai-sdk/openai", responses("response.incomplete", { incomplete_details: { reason: "content_filter" } }), { api: "responses", fails: ["other", "content_filter"] }],

  // Thinking.
  ["think tags, cut anywhere", "QwenLM/qwen-code#3411", stream(say("\n <th", "ink>\nHm", ".</", "think", ">\n", "\nHi"), stop), { thinking: "Hm.", text: "Hi" }],
  ["a closing tag alone", "iOfficeAI/AionUi#962", stream(say("Hm.\n", "</think>", "\n\nHi"), stop), { thinking: "Hm.\n", text: "Hi" }],
  ["a tag that is not closed before a call", "langgenius/dify-plugin-sdks#213", calling(say("<think>Hm."), call({ index: 0, id: "c" }, jsonA)), { thinking: "Hm.", calls: [a] }],
  ["a tag that is still open at the output limit", "oobabooga/textgen#7102", stream(say("<think>Hm."), finish("length"), done), { thinking: "Hm.", text: "", notice: outputLimit }],
  ["thought tags", "Zoo-Code-Org/Zoo-Code#323", stream(say("<", "thought", ">Hm.</thought>Hi"), stop), { thinking: "Hm.", text: "Hi" }],
  ["Gemma's thought channel", "qwersyk/Newelle#427", stream(say("<|channel>thought\nHm.<channel|>Hi"), stop), { thinking: "Hm.", text: "Hi" }],
  ["think tags around each chunk", "microsoft/autogen#7009", stream(say("<think>H</think>", "<think>m.</think>", "Hi"), stop), { thinking: "Hm.", text: "Hi" }],
  ["tags with nothing between them", "Qwen3's template", stream(say("<think>\n\n</think>\n\nHi"), stop), { text: "Hi" }],
  ["reasoning beside empty content", "QwenLM/Qwen-Agent#843", stream(delta({ content: "", reasoning_content: "", reasoning: "Hm." }), say("Hi"), stop), { thinking: "Hm.", text: "Hi" }],
  ["reasoning in its details alone", "agno-agi/agno#8794", stream(delta({ reasoning_details: [{ type: "reasoning.text", text: "Hm." }] }), say("Hi"), stop), { thinking: "Hm.", text: "Hi" }],
  ["thinking as a part of the content", "@ai-sdk/openai-compatible", stream(delta({ content: [{ type: "thinking", thinking: [{ type: "text", text: "Hm." }] }] }), say("Hi"), stop), { thinking: "Hm.", text: "Hi" }],

  // Tool calls.
  ["calls with no index", "ollama/ollama#7881", calling(call({ id: "c" }, jsonA), call({ id: "d" }, jsonB)), { calls: [a, b] }],
  ["calls that all have index 0", "ollama/ollama#15457", calling(call({ index: 0, id: "c" }, jsonA), call({ index: 0, id: "d" }, jsonB)), { calls: [a, b] }],
  ["such calls in fragments", "ollama/ollama#15457", calling(call({ index: 0, id: "c" }, ""), more({ index: 0 }, jsonA), call({ index: 0, id: "d" }, ""), more({ index: 0 }, jsonB)), { calls: [a, b] }],
  ["calls with no id", "BerriAI/litellm#11262", calling(call({ index: 0 }, jsonA), call({ index: 0 }, jsonB)), { calls: [a, b] }],
  ["calls with one id, their fragments mixed", "@ai-sdk/provider-utils", calling(call({ index: 0, id: "c" }, ""), call({ index: 1, id: "c" }, ""), more({ index: 0, id: "c" }, jsonA), more({ index: 1, id: "c" }, jsonB)), { calls: [a, b] }],
  ["the name, and a new id, in each fragment", "@ai-sdk/provider-utils", calling(call({ index: 0, id: "c" }, '{"pattern":'), call({ index: 0, id: "d" }, '"a"}')), { calls: [a] }],
  ["the name in a later chunk", "@ai-sdk/openai-compatible", calling(call({ index: 0, id: "c" }, '{"pattern":', ""), call({ index: 0 }, '"a"}')), { calls: [a] }],
  ["arguments as an object", "ggml-org/llama.cpp#20198", calling(call({ index: 0, id: "c" }, a)), { calls: [a] }],
  ["empty arguments", "@ai-sdk/provider-utils", calling(call({ index: 0, id: "c" }, "")), { calls: [{}] }],
  ["a call with an empty id and no function", "lmstudio-ai/lmstudio-bug-tracker#830", calling(say("Hi"), delta({ tool_calls: [{ index: 0, id: "", type: "function" }] })), { text: "Hi" }],
  ["a call, then stop", "ROCm/FastFlowLM#500", stream(call({ index: 0, id: "c" }, jsonA), stop), { calls: [a] }],

  // Other chunks, and usage.
  ["comments and pings", "anthropics/anthropic-sdk-typescript#734", stream(": ping\n\n", data({ type: "ping" }), "data:\n\n", say("Hi"), stop), { text: "Hi" }],
  ["an empty error beside the text", unseen, stream(data({ error: {}, choices: [{ delta: { content: "Hi" } }] }), stop), { text: "Hi" }],
  ["an empty role", "anomalyco/opencode#28427", stream(delta({ role: "", content: "Hi" }), stop), { text: "Hi" }],
  ["null choices and a usage of zeros", "CherryHQ/cherry-studio#11287", stream(say("Hi"), finish("stop"), usage(), data({ choices: null, usage: { prompt_tokens: 0 } }), done), { text: "Hi", usage: { inputTokens: 100 } }],
  ["usage inside the choice", "northes/go-moonshot#17", stream(say("Hi"), finish("stop", { usage: counts }), done), { text: "Hi", usage: { inputTokens: 100, outputTokens: 7 } }],
  ["cached tokens under another name", "DeepSeek", stream(say("Hi"), usage({ prompt_cache_hit_tokens: 64 }), stop), { text: "Hi", usage: { inputTokens: 36, cacheReadTokens: 64 } }],
  ["tokens that were read and written", "OpenRouter's prompt caching", stream(say("Hi"), usage({ prompt_tokens_details: { cached_tokens: 60, cache_write_tokens: 30 } }), stop), { text: "Hi", usage: { inputTokens: 10, cacheReadTokens: 60, cacheWriteTokens: 30 } }],
  ["a cost that includes the upstream's", "2witstudios/PageSpace#1561", stream(say("Hi"), usage({ cost: 0.5, is_byok: false, cost_details: { upstream_inference_cost: 0.5 } }), stop), { text: "Hi", costUsd: 0.5 }],
  ["a cost on one's own key", "tailcallhq/forgecode#1641", stream(say("Hi"), usage({ cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 5 } }), stop), { text: "Hi", costUsd: 5.25 }],
  ["a whole completion in place of a stream", "OpenAI's answer without `stream`", json(200, { choices: [{ message: { content: "<think>Hm.</think>", tool_calls: [a, b].map((input) => ({ function: { name: "Glob", arguments: JSON.stringify(input) } })) } }], usage: counts }), { thinking: "Hm.", calls: [a, b], usage: { inputTokens: 100 } }],

  // Errors.
  ["the upstream's words as text", "open-webui/computer#293", routed(400, "Only one picture is allowed."), { fails: ["other", "400 Only one picture is allowed."] }],
  ["the upstream's words as JSON", "open-webui/open-webui#26404", routed(400, JSON.stringify({ type: "error", error: { message: "No such size." } }), { provider_name: "Google" }), { fails: ["other", "400 No such size. (from Google)"] }],
  ["an error beside a choice that ends", "OpenRouter's streaming", stream(say("Half"), data({ error: { code: "server_error", message: "It broke." }, choices: [{ delta: { content: "" }, finish_reason: "error" }] })), { fails: ["overload", "It broke."] }],
  ["the upstream's words within a stream", unseen, stream(say("Half"), data({ error: { code: 502, message: "Provider returned error", metadata: { raw: "It broke." } }, choices: [{ delta: {}, finish_reason: "error" }] })), { fails: ["overload", "It broke."] }],
  ["an error inside the choice", "OpenRouter's errors", stream(finish("error", { error: { code: 429, message: "Slow down." } }), done), { fails: ["limit", "Slow down."] }],
  ["a 403 from moderation", "OpenRouter's errors", json(403, { error: { message: "Flagged.", metadata: { reasons: ["x"], flagged_input: "y" } } }), { fails: ["other", "403 Flagged."] }],
  ["a 403 from a guardrail", "OpenRouter's errors", json(403, { error: { code: 403, message: "Request blocked.", metadata: { patterns: ["x"] } } }), { fails: ["other", "403 Request blocked."] }],
  ["a 402 that lasts until other requests end", "OpenRouter's errors", json(402, { error: { code: 402, message: "Wait.", metadata: { limit_source: "openrouter_in_flight_budget", reason: "in_flight_budget_exhausted" } } }), { fails: ["limit", "402 Wait."] }],
  ["a 402 for want of credit", "OpenRouter's errors", refusal("Insufficient credits.", 402), { fails: ["billing"] }],
  ["a 408", "OpenRouter's errors", refusal("Timed out.", 408), { fails: ["overload", "408 Timed out."] }],
  ["an error that is a text", "Ollama's own API", json(404, { error: "No such model." }), { fails: ["other", "404 No such model."] }],
  ["such an error within a stream", unseen, stream(data({ error: "The runner stopped." })), { fails: ["overload", "The runner stopped."] }],
  ["an empty chunk in place of an error, then no more", "Ollama's ChatWriter", stream(say("Half", "")), { fails: ["connection"] }],
  ["an error with no wrapper", "vLLM's older ErrorResponse", json(400, { object: "error", message: "No such size.", code: 400 }), { fails: ["other", "400 No such size."] }],
  ["a list of faults", "FastAPI", json(422, { detail: [{ loc: ["body"], msg: "Field required" }] }), { fails: ["other", "422 Field required"] }],
  ["an error, then [DONE]", "apache/rocketmq-dashboard#2178", stream(data({ error: { message: "No such size.", type: "invalid_request_error" } }), done), { fails: ["other", "No such size."] }],
  ["an error: line", "ggml-org/llama.cpp#16109", stream(say("Half"), 'error: {"code":500,"message":"It broke."}\n\n', done), { fails: ["overload", "It broke."] }],
  ["an error event", "ggml-org/llama.cpp#16109", stream("event: error\n", data({ message: "It broke." }), done), { fails: ["overload", "It broke."] }],
  ["an error with a null code", "vercel/ai#21360", stream(data({ type: "error", sequence_number: 2, error: { type: "server_error", code: null, message: "It broke." } })), { api: "responses", fails: ["overload", "It broke."] }],
  ["a 200 for a wrong path", "lmstudio-ai/lmstudio-bug-tracker#618", json(200, { error: "Unexpected endpoint or method. (POST /chat/completions)" }), { fails: ["other", "base URL"] }],
  ["a proxy's error page", "nginx's special responses", page(502, "502 Bad Gateway", ""), { fails: ["overload", "502 A web page came in place of a reply: 502 Bad Gateway"] }],
  ["a web page with a 200", unseen, page(200, "Sign in"), { fails: ["other", "Sign in (Check the provider's base URL"] }],
  ["too many tokens as a rate", "jin-bo/agentao#88", refusal("ThrottlingException: Too many tokens, please wait before trying again."), { fails: ["limit"] }],
  ["a context deadline", unseen, refusal("context deadline exceeded", 500), { fails: ["overload"] }],

  // Too long.
  ["too long, as a 400", "ggml-org/llama.cpp#19774", refusal(overContext), tooLong],
  ["too long, as a 500", "ggml-org/llama.cpp#19774", refusal("Context size has been exceeded.", 500), tooLong],
  ["too long, in an error: line", "coddy-project/coddy-agent#106", stream(`error: ${JSON.stringify({ code: 400, message: overContext })}\n\n`, done), tooLong],
  ["too long, as JSON with a 200", "oobabooga/textgen#7257", json(200, { error: { code: 400, message: overContext } }), tooLong],
  ["too long, for want of a context shift", "ikawrakow/ik_llama.cpp#2051", refusal("context shift is disabled", 500), tooLong],
  ["too long, in vLLM's words", "earendil-works/pi#5930", refusal("This model's maximum context length is 4096 tokens. However, you requested 0 output tokens"), tooLong],
  ["too long, in Ollama's words", "earendil-works/pi#2626", json(400, { error: "prompt too long; exceeded max context length by 918 tokens" }), tooLong],
  ["too long, in LM Studio's words", "lmstudio-ai/lmstudio-bug-tracker#2322", stream("event: error\n", data({ error: { message: "The number of tokens to keep from the initial prompt is greater than the context length" } })), tooLong],
  ["too long, as an empty reply", "lmstudio-ai/lmstudio-bug-tracker#2339", stream(usage({ prompt_tokens: 130_000, completion_tokens: 0 }), stop), tooLong],
  ["too long, as an empty reply at its length", unseen, stream(finish("length"), usage({ completion_tokens: 0 }), done), tooLong],
  ["too long, as a gateway's 503", "earendil-works/pi#4563", refusal("APIConnectionError: Requested token count exceeds the model's maximum context length of 4096 tokens.", 503), tooLong],
  ["too long, from an upstream", "earendil-works/pi#4943", routed(400, "Input length 5000 exceeds the maximum allowed input length of 4096 tokens."), tooLong],
  ["too long, as a finish reason", "anomalyco/opencode#18918", stream(finish("model_context_window_exceeded"), done), tooLong],
  ["too long, in xAI's words", "pi's overflow patterns", refusal("This model's maximum prompt length is 4096 but the request contains 5000 tokens"), tooLong],
  ["too long, in Groq's words", "pi's overflow patterns", refusal("Please reduce the length of the messages or completion."), tooLong],
  ["too long, in Bedrock's words", "pi's overflow patterns", refusal("Input is too long for requested model."), tooLong],
  ["too long, in Kimi's words", "opencode's overflow patterns", refusal("Your request exceeded model token limit: 4096"), tooLong],
  ["too long, in Copilot's words", "opencode's overflow patterns", refusal("prompt token count of 5000 exceeds the limit of 4096"), tooLong],
  ["too long, as a failed response", "@ai-sdk/openai", stream(data({ type: "response.failed", sequence_number: 1, response: { error: { code: "context_length_exceeded", message: "Your input exceeds the context window of this model." } } })), { api: "responses", ...tooLong }],
];

export const streamCases: StreamCase[] = rows.map(([sends, source, raw, right]) => ({ sends, source, raw, ...right }));
