import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { overHttp } from "../agents/clients.ts";
import { install, other } from "../harness/index.ts";
import { addTrigger, leapDay, runsOf, statusesOf } from "./steps.ts";

test("GitHub's ping starts no turn, and neither does an event that the trigger did not name", async () => {
  const t = await install();
  const project = await t.project({ model: other });
  const trigger = await addTrigger(t, project, { webhook: true, paused: true });
  const route = `/api/triggers/${trigger.id}`;
  async function deliver(event, body, secret = trigger.secret) {
    const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
    const headers = { authorization: "", "x-hub-signature-256": signature, ...(event && { "x-github-event": event }) };
    const answer = await t.request("POST", `/hooks/${trigger.id}`, body, headers);
    return [answer.status, answer.body.status === "skipped"];
  }
  const [skipped, taken] = [
    [202, true],
    [202, false],
  ];
  const form = (payload) => String(new URLSearchParams({ payload }));

  expect(await deliver("ping", '{"zen":"Paused"}')).toEqual(skipped);
  await t.patch(route, { paused: false });
  expect(await deliver("ping", form('{"zen":"Active"}'))).toEqual(skipped);
  expect((await deliver("ping", "{}", "wrong"))[0]).toBe(401);

  expect((await t.cli(["triggers", "set", "Nightly", "--github-events", "push,pull_request.opened"])).stdout).toContain(
    "on GitHub's push, pull_request.opened",
  );
  const closed = '{"action":"closed"}';
  expect(await deliver("pull_request", closed)).toEqual(skipped);
  expect(await deliver("pull_request_review", '{"action":"opened"}')).toEqual(skipped);
  expect(await deliver(null, "null")).toEqual(skipped);
  expect((await runsOf(t, trigger))[2].detail).toBe("This trigger does not want the GitHub event pull_request.closed.");
  expect(t.api.requests).toEqual([]);

  expect(await deliver("pull_request", form('{"action":"opened","title":"a b"}'))).toEqual(taken);
  await (await overHttp(t)).call("update_trigger", { triggerId: trigger.id, githubEvents: ["pull_request"] });
  expect(await deliver("pull_request", closed)).toEqual(taken);
  await statusesOf(t, trigger).toEqual([...Array(5).fill("skipped"), "done", "done"]);
  expect(t.api.requests[0].prompt).toMatch(/`pull_request.opened`.*<data>\s*{"action":"opened","title":"a b"}/s);

  for (const [changes, cause] of [
    [{ githubEvents: ["Pull Request"] }, "as GitHub does"],
    [{ githubEvents: ["ping"] }, "never starts a run"],
    [{ githubEvents: [] }, "at least one event"],
    [{ githubEvents: ["push"], cron: leapDay }, "Only a webhook"],
  ]) {
    await expect(t.patch(route, changes)).rejects.toThrow(new RegExp(`400 .*${cause}`));
  }
  expect(await t.patch(route, { webhook: true })).toMatchObject({ githubEvents: ["pull_request"] });
  expect(await t.patch(route, { cron: leapDay })).toMatchObject({ githubEvents: null });
});
