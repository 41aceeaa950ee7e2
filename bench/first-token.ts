import { startInstallation } from "../test/harness/installation.ts";
import { interleave, printRatios, type Samples } from "./ratios.ts";
import { bareSdk, overHttp, sharedHistory, type Talker } from "./sides.ts";

/** Send to first token on a warm chat, over HTTP, beside the bare SDK on a live process. */
export async function benchFirstToken(): Promise<void> {
  const t = await startInstallation({ server: "child", api: { record: false } });
  // Each side's first turn starts its process. Nothing else has warmed the server up.
  const fresh = await race(await overHttp(t, await t.chat()), bareSdk(t, t.folder()), {
    rounds: 25,
    warmUps: 1,
    pauseMs: 150,
  });
  const short = await race(await overHttp(t, await t.chat()), bareSdk(t, t.folder()), {
    rounds: 120,
    warmUps: 30,
    pauseMs: 120,
  });
  const { chat, cwd, history } = await sharedHistory(t, 5000);
  const long = await race(await overHttp(t, chat), bareSdk(t, cwd, history), { rounds: 40, warmUps: 3, pauseMs: 200 });
  await t.close();
  printRatios("Send to first token", [
    ["first token in a warm chat", "bare SDK, live process", short],
    ["the same in a fresh server's first 25 turns", "bare SDK, live process", fresh],
    ["the same at 5,000 messages", "bare SDK on that history", long],
  ]);
}

async function race(ours: Talker, bare: Talker, course: Parameters<typeof interleave>[1]): Promise<Samples> {
  const side = (talker: Talker) => (round: number) => talker.say(`Turn ${round}`);
  return interleave({ ours: side(ours), theirs: side(bare) }, course).finally(() => {
    ours.close();
    bare.close();
  });
}
