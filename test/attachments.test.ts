import sharp from "sharp";
import { expect, test } from "vitest";
import { limits } from "../src/chat/limits.ts";
import { install, other } from "./harness/index.ts";

const picture = (width, height) => sharp({ create: { width, height, channels: 3, background: "teal" } });
const blocksSent = (t) => t.lastRequest.messages.flatMap(({ blocks }) => blocks);

test("an image, a PDF and a text file reach the model, and survive a fork with the cache intact", async () => {
  const t = await install();
  const chat = await t.chat();
  const files = [
    await t.post("/api/files?name=named.txt", await picture(40, 30).png().toBuffer()),
    await t.post("/api/files?name=paper", Buffer.from("%PDF-1.4\n%%EOF\n")),
    await t.post("/api/files?name=notes.png", Buffer.from("\ufeffcafé\r\nau lait", "utf16le")),
  ];
  expect(files.map(({ mediaType }) => mediaType)).toEqual(["image/png", "application/pdf", "text/plain"]);
  const turn = await t.say(chat, "Look", { files });
  expect(JSON.stringify(t.lastRequest.body.messages)).toMatch(/"image\/png".*"application\/pdf".*café\\nau lait/);
  expect((await t.messages(chat))[0].blocks).toEqual([...files, { type: "text", text: "Look" }]);

  const fork = await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: turn.id });
  await t.say(fork, "Again");
  expect([
    blocksSent(t).filter(({ type }) => type === "image").length,
    t.lastRequest.cache.uncachedBytes < 2000,
  ]).toEqual([1, true]);
  await t.say(fork, "Without vision", { model: other });
  expect([
    blocksSent(t).some(({ type }) => type === "image"),
    t.lastRequest.text.includes("café"),
    t.refusals(),
  ]).toEqual([false, true, []]);
});

test("a text file that is not UTF-8 is refused with its line, and one that holds U+FFFD is taken", async () => {
  const t = await install();
  const refused = t.library.files.add(Buffer.from("price\n\x805", "latin1"), "a.csv");
  await expect(refused).rejects.toThrow(/Line 2 of a.csv is not UTF-8.*Save it as UTF-8/);
  expect((await t.post("/api/files", Buffer.from("a \ufffd"))).mediaType).toBe("text/plain");
});

test("an oversized image of any format is scaled down, and a small one is left as it is", async () => {
  const t = await install();
  const stored = async (content) => (await t.library.files.get((await t.post("/api/files", content)).hash)).content;
  for (const format of ["jpeg", "png", "webp", "gif"]) {
    const { width, height } = await sharp(await stored(await picture(9000, 90)[format]().toBuffer())).metadata();
    expect([width, height], format).toEqual([limits.imagePixels, 20]);
    const small = await picture(20, 20)[format]().toBuffer();
    expect(await stored(small), format).toEqual(small);
  }
});

test("a page is served as plain text, and what no model reads is refused with the cause", async () => {
  const t = await install();
  const { hash } = await t.post("/api/files?name=a.html", "<script>alert(1)</script>");
  const { headers } = await t.request("GET", `/api/files/${hash}`);
  expect([headers.get("content-type"), headers.get("x-content-type-options")]).toEqual([
    "text/plain; charset=utf-8",
    "nosniff",
  ]);

  const refusal = async (content) => {
    const { status, body } = await t.request("POST", "/api/files", content);
    return `${status} ${body.detail}`;
  };
  expect(await refusal("")).toMatch(/^400 .*empty/);
  expect(await refusal(Buffer.from([0x50, 0x4b, 3, 4, 0, 0]))).toMatch(/^400 .*not an image/);
  expect(await refusal((await picture(900, 900).png().toBuffer()).subarray(0, 200))).toMatch(/^400 .*damaged/);
  expect(await refusal("x".repeat(limits.attachedTextBytes + 1))).toMatch(/^413 .*1 MB/);
  const send = await t.request("POST", `/api/chats/${(await t.chat()).id}/turns`, {
    text: "See",
    files: [{ hash: "0" }],
  });
  expect(send.status).toBe(404);
});
