import { setTimeout as delay } from "node:timers/promises";
import { beforeEach, describe, expect, test } from "vitest";
import { textOf } from "../../src/chat/message.ts";
import { TestEngine } from "./engine.ts";
import { subjects } from "./subjects.ts";

describe.each(Object.keys(subjects))("the %s runtime", (name) => {
  let [subject, engine] = [null, null];
  beforeEach(async () => {
    subject = await subjects[name]();
    engine = new TestEngine(subject);
  });

  /** The test's own texts are in «», which tells them from what a runtime adds. */
  const seen = () =>
    subject.seen().flatMap(({ role, text }) => (text.match(/«.*?»/g) ?? []).map((it) => `${role} ${it}`));
  const replies = () =>
    engine.log.flatMap(({ message }) => (message?.role === "assistant" ? textOf(message.blocks) : []));
  const streamed = () =>
    engine
      .of("delta")
      .map(({ text }) => text)
      .join("");

  async function exchange(prompt, reply, from = undefined) {
    subject.next({ text: `«${reply}»` });
    expect(await engine.send(`«${prompt}»`, from)).toEqual({ status: "done", reply: `«${reply}»` });
  }

  test("confirms its session, streams and records a reply, and then goes on with it", async () => {
    await exchange("a", "b");
    const order = [...new Set(engine.events.map(({ type }) => type))];
    const pinned = ["confirmed", "responding", "delta", "ended"];
    expect(order.filter((type) => pinned.includes(type))).toEqual(pinned);
    expect([streamed(), replies()]).toEqual(["«b»", ["«b»"]]);
    expect(engine.of("usage")).toContainEqual(expect.objectContaining({ model: subject.model.id, main: true }));

    await exchange("c", "d");
    expect(seen()).toEqual(["user «a»", "assistant «b»", "user «c»"]);
    expect([engine.of("confirmed").length, engine.of("ended").length]).toEqual([1, 2]);
  });

  test("resumes what it held, takes in another provider's turns, and starts any branch from the log alone", async () => {
    await exchange("a", "b");
    const branch = [...engine.log];
    await engine.close();
    expect(await subject.runtime.inspect(engine.bound, false, engine)).toBe("intact");
    await exchange("c", "d", "held");
    await engine.close();
    engine.addTurn("«e»", "«f»");
    await exchange("g", "h");
    expect(seen().join()).toBe("user «a»,assistant «b»,user «c»,assistant «d»,user «e»,assistant «f»,user «g»");

    await engine.close();
    await subject.runtime.erase(engine.bound);
    expect(await subject.runtime.inspect(engine.bound, false, engine)).toBe(
      engine.bound.transcriptHash ? "missing" : "intact",
    );
    engine.log = branch;
    engine.rebind();
    await exchange("e", "f");
    expect(seen()).toEqual(["user «a»", "assistant «b»", "user «e»"]);
  });

  test("stops in mid-reply, keeps what it had said and goes on, but says nothing more once it is closed", async () => {
    subject.next({ text: "«b»", stalls: true });
    const ending = engine.send("«a»");
    await expect.poll(streamed).toBe("«b»");
    engine.session.interrupt();
    expect([await ending, replies()]).toEqual([{ status: "stopped", clean: true }, ["«b»"]]);
    await exchange("c", "d");
    expect(seen()).toEqual(["user «a»", "assistant «b»", "user «c»"]);

    subject.next({ text: "«f»", stalls: true });
    void engine.send("«e»");
    await expect.poll(streamed).toBe("«b»«d»«f»");
    const [closing, count] = [engine.close(), engine.events.length];
    await Promise.all([closing, delay(700)]);
    expect(engine.events).toHaveLength(count);
  });

  test("fails on a limit at once, with no output", async () => {
    subject.next({ isAtLimit: true });
    expect(await engine.send("«a»")).toMatchObject({ status: "failed", failure: { kind: "limit" } });
    expect([streamed(), replies()]).toEqual(["", []]);
  });

  test("answers a question with no session", async () => {
    subject.next({ text: "«b»" });
    const { runtime, model, account } = subject;
    const { text, tokens } = await runtime.complete({
      model,
      account,
      text: "«a»",
      signal: new AbortController().signal,
    });
    expect([text, tokens.outputTokens > 0, seen()]).toEqual(["«b»", true, ["user «a»"]]);
  });
});
