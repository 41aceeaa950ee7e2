import fc from "fast-check";
import { expect, test } from "vitest";
import { Keys, StreamRedactor } from "./keys.ts";

const key = "sk-ant-api03-q7xw93kfj2m8zp4vn6tb1hc5dd0Ls";
const short = "s3cret.pass(word)s";
const url = "postgres://throughline:pw@localhost:5432/chats";
const keys = new Keys([key, short, url, "ollama"]);

test.each([
  [`A=${key}\nB=${key}${short}`, "A=[key]\nB=[key][key]"],
  [`Cut: ${key.slice(0, 24)}…`, "Cut: [key]…"],
  [`…${key.slice(-21)} is its end`, "…[key] is its end"],
  ["ollama, sk-ant-api03-another, obj[key]", "ollama, sk-ant-api03-another, obj[key]"],
  [`${url} ${url.replace("chats", "shop")}`, `[key] ${url.replace("chats", "shop")}`],
])("%s is redacted as %s", (text, redacted) => {
  expect(keys.redact(text)).toBe(redacted);
});

test("data is redacted to any depth, and what holds no key is not copied", () => {
  const clean = { list: [1, null, "text"], bytes: new Uint8Array([255, 0]) };
  const redacted = keys.redactAll({ clean, [key]: [{ file: Buffer.from(`é ${key}`) }] });
  expect(redacted).toEqual({ clean, "[key]": [{ file: Buffer.from("é [key]") }] });
  expect(redacted.clean).toBe(clean);
});

test("a vendor's own key stays whole, even where it begins like another", () => {
  const own = `${key.slice(0, 30)}-own`;
  expect(new Keys([key, own]).except([own]).redact(`${own} ${key}`)).toBe(`${own} [key]`);
});

test("however a text is cut into pieces, the stream gives what the whole would", () => {
  const word = fc.constantFrom(key, short, "sk-", "s", "tests", "😀", "sk-ant-api03-no");
  fc.assert(
    fc.property(fc.array(word), fc.infiniteStream(fc.integer({ min: 1, max: 50 })), (words, sizes) => {
      const [text, redactor] = [words.join(" "), new StreamRedactor(keys)];
      let given = "";
      for (let at = 0, size = 0; at < text.length; at += size) {
        size = sizes.next().value;
        given += redactor.add(text.slice(at, at + size));
      }
      expect(given + redactor.flush()).toBe(keys.redact(text));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a word's last letter is not held back, and a key that began there is still redacted", () => {
  const redactor = new StreamRedactor(keys);
  const pieces = [...`its${key.slice(1)}.`].map((char) => redactor.add(char));
  expect([pieces.slice(0, 3).join(""), pieces.join("")]).toEqual(["its", "itsk-[key]."]);
});

test("a key that is added later is redacted at once, also for a vendor that is spared its own", () => {
  const [own, later] = ["dummy-the-vendors-own-key", "dummy-a-key-added-later"];
  const keys = new Keys([own]);
  const forVendor = keys.except([own]);
  expect(forVendor.redact(`${own} ${later}`)).toBe(`${own} ${later}`);
  keys.add([later]);
  expect([keys, forVendor].map((each) => each.redact(`${own} ${later}`))).toEqual(["[key] [key]", `${own} [key]`]);
});
