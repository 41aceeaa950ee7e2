import { bash, other } from "../test/harness/index.ts";
import { repository } from "../test/projects/repositories.ts";
import { desktop, startWeb } from "../test/web/chromium.ts";
import { median, printTable } from "./figures.ts";

type Web = Awaited<ReturnType<typeof startWeb>>;

const SIZES = [30, 300];
const SCOPES = ["chat", "branch"];
const ROUNDS = 7;
/** Every third of these lines is replaced, so that 300 files have 20,400 changed lines. */
const LINES = 102;

export async function benchReview(): Promise<void> {
  const web = await startWeb();
  try {
    const chats: string[] = [];
    for (const size of SIZES) chats.push(await chatThatChanged(web, size));
    const page = await (await web.newContext(desktop)).newPage();
    await page.goto(`/?token=${web.it.token}`);

    /** The clock runs to the frame that holds the first line. The panel's code is loaded before, to flatter no ratio. */
    async function timeOpening(chatId: string, scope: string): Promise<number> {
      await page.evaluate(`history.pushState(null, "", "/chats/${chatId}/files")`);
      await page.getByRole("list", { name: "Files", exact: true }).waitFor();
      return page.evaluate(`(async () => {
        const start = performance.now();
        history.pushState(null, "", "/chats/${chatId}/review?of=${scope}");
        while (!document.querySelector("[data-line]")) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        return performance.now() - start;
      })()`);
    }
    const rows = [];
    for (const scope of SCOPES) {
      const times = chats.map((): number[] => []);
      for (let round = 0; round < ROUNDS; round++) {
        for (const [at, chatId] of chats.entries()) {
          times[at]?.push(await timeOpening(chatId, scope));
          await page
            .locator("[data-file]")
            .nth((SIZES[at] ?? 0) - 1)
            .waitFor();
        }
      }
      const [few = 0, many = 0] = times.map(median);
      rows.push([scope, `${Math.round(few)} ms`, `${Math.round(many)} ms`, (many / few).toFixed(2), "under 2"]);
    }
    printTable("Opening a review", ["diff of the", "30 files", "300 files", "ratio", "target"], rows);
  } finally {
    await web.close();
  }
}

async function chatThatChanged({ it }: Web, count: number): Promise<string> {
  const sourceOf = (file: number): string =>
    Array.from({ length: LINES }, (_, line) => `export const value${line} = compute("file ${file}", ${line});\n`).join(
      "",
    );
  const files = Array.from({ length: count }, (_, file) => [`src/part-${file % 10}/file-${file}.ts`, sourceOf(file)]);
  const chat = await it.chat(await it.project({ path: repository(it, Object.fromEntries(files)) }), { model: other });
  it.api.next(bash("perl -pi -e 's/compute/recompute/ if $. % 3 == 0' src/*/*.ts"), "Done.");
  await it.say(chat, "Rename it");
  return chat.id;
}
