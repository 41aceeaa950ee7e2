import { expect, test } from "vitest";
import { bash, other } from "../harness/index.ts";
import { hasPostgres } from "../harness/postgres.ts";
import { cluster } from "./steps.ts";

test.skipIf(!hasPostgres)("what one server holds stays held on the others, and any can release it", async () => {
  const it = await cluster({ servers: 2, config: { defaultModel: other } });
  const chat = await it.nodes[0].chat(await it.nodes[0].project({ permissions: "ask" }));
  it.api.next(bash("touch one"), bash("touch two"));
  await it.nodes[0].send(chat, "begin");
  const { id } = await it.nodes[0].approval(chat);
  const holder = await it.holder(chat);
  const rest = it.nodes.find((node) => node !== holder);
  await rest.post(`/api/approvals/${id}`, { decision: "allow", reason: "a note" });
  await expect.poll(() => it.api.requests[1]?.text).toContain("a note");

  const [cancelled, edited] = [await rest.send(chat, "cancelled"), await rest.send(chat, "edited")];
  await rest.library.turns.beginEdit(edited.id);
  expect((await rest.post(`/api/chats/${chat.id}/hold`)).turn.status).toBe("stopped");
  await rest.post(`/api/turns/${cancelled.id}/stop`);
  expect((await rest.post(`/api/turns/${cancelled.id}/restore`)).held).toBe("stop");
  await holder.stop();
  await rest.say(chat, "new");
  await rest.ended(await rest.post(`/api/turns/${edited.id}/release`));
  expect(it.api.requests.slice(2).map(({ prompt }) => prompt.split("\n").at(-1))).toEqual(["new", "edited"]);
});
