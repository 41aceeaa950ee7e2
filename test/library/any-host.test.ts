import fc from "fast-check";
import { expect, test } from "vitest";
import { claude, other } from "../harness/index.ts";
import { assistant, call, results, startHost, user } from "./host.ts";

const moves = ["ask", "ask", "tools", "tools", "away", "edit", "cut", "return", "again", "fail", "close", "switch"];
const walks = fc.sample(fc.array(fc.tuple(fc.constantFrom(...moves), fc.nat()), { minLength: 25, maxLength: 25 }), {
  seed: 2,
  numRuns: 1,
});
const models = [claude, other];

/** Every text in a walk is a mark like <7>, so two histories agree if their marks do. */
const marksIn = (value) => JSON.stringify(value).match(/<\d+>/g) ?? [];
const callsOf = ({ content }) => [content].flat().filter(({ type }) => type === "tool_call");

test.each(walks.map((walk, index) => [index, walk]))(
  "whatever a host does to its list, the model is sent that list: walk %i",
  async (_, walk) => {
    const { t, host } = await startHost({ model: models[0] });
    const lists = [];
    let marks = 0;
    let script = null;
    const mark = () => `<${marks++}>`;
    const lookUp = () => call("weather", { city: mark() });
    t.api.use(() => script ?? { thinking: "Hmm.", text: mark() });

    for (const [move, number] of walk) {
      let list = [...host.messages];
      const at = number % (list.length || 1);
      if (move === "cut") list = list.slice(0, at);
      if (move === "return") list = [...(lists[number % lists.length] ?? [])];
      if (move === "edit" && list[at]?.role === "user") list[at] = user(mark());
      if (move === "edit" && list[at]?.role === "assistant" && callsOf(list[at]).length === 0)
        list[at] = assistant(mark());
      if (move === "close") await (number % 2 ? host.restart() : host.conversations.close("session 1"));
      if (move === "switch") host.settings.model = models[number % models.length];
      if (move === "again") list.pop();

      const last = list.at(-1);
      const calls = last?.role === "assistant" ? callsOf(last) : [];
      if (calls.length > 0 && number % 4 > 0) list.push(results({ message: last }, ...calls.map(mark)));
      else if (move !== "again" || !last) list.push(user(mark()));
      if (move === "away") list.push(assistant(mark()), user(mark()));

      const failure = move === "fail" ? { error: { status: 404 } } : null;
      script = move === "tools" ? { text: mark(), toolCalls: [lookUp(), lookUp()] } : failure;
      const { status } = await host.ask(list);
      expect(status).toBe({ tools: "tool_calls", fail: "failed" }[move] ?? "done");
      expect(marksIn(t.lastRequest.messages), `after ${move}`).toEqual(marksIn(list));
      lists.push(host.messages);
    }
    expect(t.refusals()).toEqual([]);
  },
);
