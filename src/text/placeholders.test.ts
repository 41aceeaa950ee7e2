import { expect, test } from "vitest";
import { Keys } from "./keys.ts";
import { findPlaceholder, labelsOfKeys, labelsOfPlaceholders, restoreKeys } from "./placeholders.ts";

const key = "sk-q7xw93kfj2m8zp4vn6tb1hc5";
const dotenv = `     1\tOPENAI_API_KEY=${key}`;

function isRefused(shown: string, written: string, file = ""): boolean {
  const labels = new Set(labelsOfKeys(new Keys([key]), { shown }));
  return findPlaceholder({ edits: [{ written }] }, labels, new Set(labelsOfPlaceholders(file))) !== null;
}

test.each([
  [dotenv, "A=1\nOPENAI_API_KEY=[key]\nB=2"],
  [dotenv, 'export OPENAI_API_KEY="[key]"'],
  [dotenv, "printf 'A=1\\nOPENAI_API_KEY=[key]\\n' > .env"],
  [dotenv, "LLM_TOKEN=[key]"],
  [`{"apiKey":"${key}"}`, '{\n  "apiKey": "[key]",\n  "port": 1\n}'],
  [`api_key: ${key}`, "api_key: [key] # ours"],
  [`https://host/bot${key}/send`, "https://host/bot[key]/send"],
  [`1\t${key}`, "[key]\nanother line"],
  [`{"apiKey":"${key}"}`, '{\n  "apiKey":\n    "[key]"\n}'],
  [`K = "${key}"`, 'OPENAI = "[key]"'],
  [`token: ${key}`, "api_token: [key]"],
  [dotenv, "OPENAI=[key]"],
  [key, "echo [key] > token"],
  [key, "echo '[key]' > token"],
])("after %j, %j stands for the key", (shown, written) => {
  expect(isRefused(shown, written)).toBe(true);
});

test.each([
  ["nothing", "OPENAI_API_KEY=[key]", ""],
  [dotenv, "return obj[key] ?? a?.[key] ?? f()[key];", ""],
  [dotenv, "const [key] = entry;\nuseEffect(run, [key]);\nreturn {\n  [key]: 1 };", ""],
  [dotenv, 'expect(text).toBe("[key]");', ""],
  [`apiKey = "${key}"`, "apiKey[key] = 1", ""],
  [key, "const keys = [key];\n  [key]: value,", ""],
  [dotenv, "Set OPENAI_API_KEY=[key]\nMore.", "Set OPENAI_API_KEY=[key]"],
])("after %j, %j is the text itself", (shown, written, file) => {
  expect(isRefused(shown, written, file)).toBe(false);
});

const second = "sk-z5rd28gya4u6ek0mw9vs3";

test.each([
  [`A=${key}\nB=${second}`, "B=[key]\nC=1\nA=[key]", `B=${second}\nC=1\nA=${key}`],
  [`A=[key] A=${key} A=${second}`, "A=[key] A=[key] A=[key]!", `A=[key] A=${key} A=${second}!`],
  [`A=${key}`, "No key, but obj[key]", "No key, but obj[key]"],
  [`A=${key}`, "A=[key], shown as [key]", `A=${key}, shown as [key]`],
  ["A=1", "A=[key]", "A=[key]"],
  [`A=${key}`, "B=[key]", null],
  [`A=${key}\nA=${second}`, "A=[key]", null],
])("%j, edited to %j, is stored as %j", (stored, edited, expected) => {
  expect(restoreKeys(new Keys([key, second]), stored, edited)).toBe(expected);
});
