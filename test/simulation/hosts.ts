import { isDeepStrictEqual } from "node:util";
import { wordsOf } from "./memory-runtime.ts";
import { models } from "./server.ts";

const tools = [{ name: "look", inputSchema: { type: "object" } }];

/** Each prompt, reply and result of a host's conversation is one mark, which is found however it is worded. */
const marksIn = (texts) => texts.join(" ").match(/<\w+>/g) ?? [];
const marksOf = ({ messages }) => marksIn(messages.map(({ content }) => wordsOf(content)));
const newMark = (conversation, kind) => `<${kind}${++conversation.marks}>`;

/** Makes the next call of a host that keeps its own history. The run goes on meanwhile. */
export async function callAsHost(world, steps) {
  const { chance, record, conversations } = world;
  if (conversations.length === 0 || (conversations.length === 1 && chance.oneIn(4))) {
    const { id: projectId } = chance.pick(world.projects ?? [await steps.newProject()]);
    conversations.push({ key: `host ${conversations.length + 1}`, projectId, messages: [], marks: 0, requests: [] });
    record.mostStrays++;
  }
  const conversation = chance.pick(conversations);
  if (conversation.isCalling) return steps.wait();
  const { key, messages } = conversation;
  if (chance.oneIn(8)) await world.call(({ conversations }) => conversations.close(key));
  if (chance.oneIn(8))
    messages.length = Math.max(
      0,
      messages.findLastIndex(({ role }) => role === "user"),
    );
  const last = messages.at(-1);
  const call = last?.content.find(({ type }) => type === "tool_call");
  const say = (kind) => [{ type: "text", text: newMark(conversation, kind) }];
  if (call)
    messages.push({ role: "tool", content: [{ type: "tool_result", callId: call.id, content: say("result") }] });
  else if (!last || last.role === "assistant") messages.push({ role: "user", content: say("prompt") });
  if (!conversation.model || chance.oneIn(6)) conversation.model = chance.pick(models);
  record.note(`${key} calls with ${marksOf(conversation).at(-1)}`, null);
  conversation.isCalling = true;
  void takeReply(world, conversation)
    .catch((error) => record.fault(`A call of ${key} threw`, error))
    .finally(() => Object.assign(conversation, { isCalling: false }));
  await steps.wait();
}

async function takeReply(world, conversation) {
  const { record } = world;
  const { key, projectId, model, messages, requests } = conversation;
  const call = {
    key,
    projectId,
    model,
    tools,
    system: key,
    messages: [...messages],
    idempotencyKey: `${record.facts.length}`,
  };
  let tries = 0;
  const ask = () =>
    world.call(({ conversations }) => {
      if (tries++ > 0 && messages.length === 1) record.mostStrays++;
      return conversations.stream(call).result;
    });
  const reply = await ask();
  const { status, text, message, continuity } = reply;
  record.note(`${key} gets ${status}`, null);
  record.met.add(
    `host, ${messages.at(-1).role === "tool" ? "result" : "prompt"} ${continuity?.kind === "delta" ? "warm" : "cold"}`,
  );
  if (status !== "done" && status !== "tool_calls") return;
  const [asked, { said, marks, isWarm }] = [requests.length, requests.at(-1)];
  if (text !== said || marks.at(-1) !== marksOf(conversation).at(-1) || (status === "done") !== (said !== ""))
    record.fault(`${key} got ${status} "${text}", and its model said "${said}" to ${marks.at(-1)}`);
  if (isWarm !== (continuity.kind === "delta"))
    record.fault(`${key} was told ${continuity.kind}, which is not what happened`);
  if (world.chance.oneIn(4) && !(isDeepStrictEqual((await ask()).message, message) && requests.length === asked))
    record.fault(`A repeated call of ${key} was answered anew`);
  messages.push(message);
}

/** The model must see the host's list, and nothing else. */
export function answerHost({ chance, record, conversations, isCalm }, session, lines) {
  const conversation = conversations.find(({ key }) => key === session.start.instructions);
  const [marks, expected] = [marksIn(lines.map(({ text }) => text)), marksOf(conversation)];
  if (!isDeepStrictEqual(marks, expected))
    record.fault(`For ${conversation.key} the model saw ${marks}, not ${expected}`);
  const course = isCalm ? "replies" : chance.weighted({ replies: 6, calls: 6, dies: 1 });
  const said = course === "calls" ? "" : newMark(conversation, "reply");
  conversation.requests.push({ marks, said, isWarm: session.turns > 0 });
  record.note(`${session.runtime} ${course} for ${conversation.key}`, null);
  return course === "calls" ? { calls: tools[0].name } : { chunks: [said], dies: course === "dies" };
}
