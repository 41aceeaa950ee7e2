import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { limits } from "../../chat/limits.ts";
import { png } from "../../continuity/histories.fixture.ts";
import { startChat, type TestChat } from "../ai-sdk/chat.fixture.ts";

const bytesOf = (chat: TestChat, path: string): Buffer => readFileSync(join(chat.folder, path));

describe.each<[string, (text: string) => Buffer]>([
  ["UTF-8", (text) => Buffer.from(text)],
  ["CRLF and a BOM", (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`)],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["big-endian UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
])("a file saved with %s", (_, saved) => {
  test("reads as plain lines, and stays as it was saved through Edit and Write", async () => {
    const chat = await startChat();
    chat.write("a", saved("café\ntwo\nthree\n"));
    expect(await chat.call("Read", { file_path: "a" })).toBe("1\tcafé\n2\ttwo\n3\tthree");
    await chat.call("Edit", { file_path: "a", old_string: "café\ntwo", new_string: "thé\n$& $1\n2" });
    expect(bytesOf(chat, "a")).toEqual(saved("thé\n$& $1\n2\nthree\n"));
    await chat.call("Write", { file_path: "a", content: "né\nw\n" });
    expect(bytesOf(chat, "a")).toEqual(saved("né\nw\n"));
  });
});

test("a file that is not UTF-8 is named as such, and no tool changes a byte of it unasked", async () => {
  const chat = await startChat();
  const saved = (text: string): Buffer => Buffer.from(text, "latin1");
  const call = (name: string, input: object): Promise<string> => chat.call(name, { file_path: "a", ...input });
  chat.write("a", saved("one\r\ncaf\xe9 = \x801\ntorn \xe2\x82"));
  expect(await call("Read", {})).toMatch(/2\tcaf\ufffd = \ufffd1\n.*Line 2 of .* is not UTF-8.*encoding/s);
  await call("Edit", { old_string: "one\ncaf\ufffd = \ufffd1\n", new_string: "one\ncaf\ufffd = \ufffd2\n" });
  expect(await call("Edit", { old_string: "one", new_string: "thé" })).toContain("not UTF-8");
  expect(await call("Edit", { old_string: "café", new_string: "tea" })).toContain("not UTF-8");
  expect(await call("Write", { content: "caf\ufffd", encoding: "utf-8" })).toContain("not UTF-8");
  expect(bytesOf(chat, "a")).toEqual(saved("one\r\ncaf\xe9 = \x802\ntorn \xe2\x82"));

  const encoding = "windows-1252";
  expect(await call("Read", { encoding, offset: 2 })).toBe("2\tcafé = €2\n3\ttorn â‚");
  expect(await chat.call("Grep", { pattern: "€2", encoding, output_mode: "count" })).toMatch(/a:1$/);
  await call("Edit", { old_string: "café", new_string: "“thé”", encoding });
  await call("Edit", { old_string: "one", new_string: "日本", encoding });
  expect(bytesOf(chat, "a")).toEqual(saved("one\r\n\x93th\xe9\x94 = \x802\ntorn \xe2\x82"));
  await call("Write", { content: "né €", encoding });
  expect(bytesOf(chat, "a")).toEqual(saved("n\xe9 \x80"));
});

test("Edit wants one match unless told otherwise, and leaves mixed line endings alone", async () => {
  const chat = await startChat();
  chat.write("a", "x\r\ny\nx\n");
  const edit = { file_path: "a", old_string: "x", new_string: "z" };
  expect(await chat.call("Edit", edit)).toContain("occurs 2 times");
  expect(await chat.call("Edit", { ...edit, old_string: "q" })).toContain("is not in");
  await chat.call("Edit", { ...edit, replace_all: true });
  expect(bytesOf(chat, "a").toString()).toBe("z\r\ny\nz\n");
});

test("Read says what is wrong with a path that holds no text", async () => {
  const chat = await startChat();
  chat.write("binary.png", Buffer.from([1, 0, 2]));
  chat.write("empty", "");
  execFileSync("mkfifo", [join(chat.folder, "pipe")]);
  const causes = {
    "binary.png": "binary",
    empty: "empty",
    pipe: "not a regular file",
    ".": "a folder",
    gone: "not exist",
  };
  for (const [file_path, cause] of Object.entries(causes)) {
    expect((await chat.call("Read", { file_path })).replace(join(chat.folder, file_path), "")).toContain(cause);
  }
});

test("Read gives a huge file in pages, and Edit leaves it alone", async () => {
  const chat = await startChat();
  chat.write("huge", `${"x".repeat(100_000)}\n${`${"é".repeat(500)}\n`.repeat(17_000)}`);
  const page = await chat.call("Read", { file_path: "huge" });
  expect(page.length).toBeLessThan(limits.toolOutputChars + 100);
  expect(page).toMatch(/^1\tx+…\n2\té.*Read on with offset \d+/s);
  expect(await chat.call("Read", { file_path: "huge", offset: 9000, limit: 1 })).toMatch(/^9000\té+\n.*offset 9001/);
  expect(await chat.call("Edit", { file_path: "huge", old_string: "x", new_string: "y" })).toContain("too large");
});

test("Read shows an image by what its bytes are, unless an API would refuse its size", async () => {
  const chat = await startChat();
  chat.write("shot.jpg", png);
  await chat.call("Read", { file_path: "shot.jpg" });
  expect(JSON.stringify(chat.lastRequest.body)).toContain(`data:image/png;base64,${png.toString("base64")}`);
  const wide = Buffer.from(png);
  wide.writeUInt32BE(9000, 16);
  chat.write("wide.png", wide);
  expect(await chat.call("Read", { file_path: "wide.png" })).toContain("too large");
});

async function startRepository(): Promise<(name: string, input: object) => Promise<string[]>> {
  const chat = await startChat();
  const files = {
    ".gitignore": "built/\r\n*.log\r\n",
    ".git/config": "needle",
    "built/a.ts": "needle",
    "src/.gitignore": "!kept.log",
    "src/a.ts": "one\r\nNeedle\r\nthree\r\nneedle\r\n",
    "src/binary.ts": "needle\0",
    "src/kept.log": "needle",
    "src/deep/other.log": "needle",
    "slow.txt": `${"a".repeat(60)}b`,
  };
  for (const [path, content] of Object.entries(files)) chat.write(path, content);
  return async (name, input) => (await chat.call(name, input)).replaceAll(`${chat.folder}/`, "").split("\n");
}

test("Glob leaves out what git ignores, unless that folder is named", async () => {
  const call = await startRepository();
  expect(await call("Glob", { pattern: "**/*.{ts,log}" })).toEqual(["src/a.ts", "src/binary.ts", "src/kept.log"]);
  expect(await call("Glob", { pattern: "**/*.log", path: "src" })).toEqual(["src/kept.log"]);
  expect(await call("Glob", { pattern: "built/*" })).toEqual(["built/a.ts"]);
  expect(await call("Glob", { pattern: "src/a.ts" })).toEqual(["src/a.ts"]);
});

test("Grep finds files, lines and counts", async () => {
  const call = await startRepository();
  expect(await call("Grep", { pattern: "needle$" })).toEqual(["src/a.ts", "src/kept.log"]);
  expect(await call("Grep", { pattern: "needle", "-i": true, glob: "*.ts", output_mode: "count" })).toEqual([
    "src/a.ts:2",
  ]);
  expect(await call("Grep", { pattern: "Needle", path: "src/a.ts", output_mode: "content", "-C": 1 })).toEqual([
    "src/a.ts-1-one",
    "src/a.ts:2:Needle",
    "src/a.ts-3-three",
  ]);
  expect(await call("Grep", { pattern: "needle", head_limit: 1 })).toEqual([
    "src/a.ts",
    expect.stringContaining("more"),
  ]);
});

test("Grep reports a pattern that is broken or never finishes", async () => {
  const call = await startRepository();
  expect(await call("Grep", { pattern: "(" })).toEqual([expect.stringContaining("Invalid regular expression")]);
  expect(await call("Grep", { pattern: "^(a+)+$" })).toEqual([expect.stringContaining("takes too long")]);
});

test("Bash runs in the folder with the family's environment and no input", async () => {
  const chat = await startChat();
  expect(await chat.call("Bash", { command: "cat; pwd; echo $HOME" })).toBe(`${chat.folder}\n${chat.outside}`);
  expect(await chat.call("Bash", { command: "echo wrong >&2; exit 3" })).toBe("Exit code 3\nwrong");
});

test("Bash keeps both ends of a flood, and ends a command at its timeout", async () => {
  const chat = await startChat();
  const flood = await chat.call("Bash", { command: "seq 500000" });
  expect(flood).toMatch(/^1\n2\n.*characters left out.*\n500000$/s);
  expect(flood.length).toBeLessThan(limits.toolOutputChars + 100);
  expect(await chat.call("Bash", { command: "sleep 100", timeout: 50 })).toBe("The command was ended after 50 ms.");
});
