import { setTimeout as delay } from "node:timers/promises";
import { models } from "./server.ts";

/** Gives two chats the same life, but starts one's agent ahead. Both turns must report the same kind and reason. */
export async function compareTwins(world, steps) {
  const { chance, record } = world;
  const project = await steps.newProject();
  // The longest limit that an account can have met ends meanwhile.
  await delay(120_000);
  const twins = [await steps.newChat(project), await steps.newChat(project)];
  async function sendToBoth() {
    const turns = [];
    for (const chat of twins) {
      const prompt = await steps.send(chat, {});
      const { continuity } = await world.call(({ turns }) => turns.get(prompt.turnId, 60));
      turns.push({
        how: `${continuity.kind}/${continuity.reason}`,
        isAhead: !prompt.requests[0].session.start.promptId,
      });
    }
    return turns;
  }
  const changes = {
    async nothing() {},
    lose: steps.loseTranscripts,
    async model() {
      const model = chance.pick(models.slice(0, 2));
      for (const { id } of twins) await world.call(({ chats }) => chats.change(id, { model }));
    },
    async move() {
      const other = await steps.newProject();
      for (const chat of twins) await steps.move(chat, other);
    },
  };

  if (!chance.oneIn(5)) await sendToBoth();
  await delay(50);
  await steps[chance.pick(["idle", "crash", "shutDown"])]();
  const [before, after] = [0, 1].map(() => chance.weighted({ nothing: 3, lose: 1, model: 1, move: 1 }));
  await changes[before]();
  await world.call(({ chats }) => chats.prepare(twins[0].id));
  await delay(50);
  await changes[after]();
  const [ahead, plain] = await sendToBoth();
  if (ahead.how !== plain.how) record.fault(`A turn says ${ahead.how} after a start ahead, and ${plain.how} without`);
  if (after === "nothing" && !ahead.isAhead) record.fault("A turn did not take the agent that was started for it");
  await delay(50);
}
