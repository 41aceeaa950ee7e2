import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { keepVariables, readVariables } from "./variables-file.ts";

test.each([
  ["lines of spaces", "  \n# keys\nA=1\n \t\nB='x y'\n"],
  ["indented lines", "A=1\n  # a note\n\tB='x y'\n"],
  ["bare carriage returns", "# keys\rA=1\rB='x y'\r"],
  ["UTF-16 and CRLF", Buffer.from("\ufeffA=1\r\nB='x y'\r\n", "utf16le")],
])("service.env with %s gives each variable, also after one is replaced", (_, content) => {
  const folder = mkdtempSync(join(tmpdir(), "throughline-variables-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "service.env");
  writeFileSync(file, content);
  expect(readVariables(file)).toEqual({ A: "1", B: "x y" });
  keepVariables(file, [["A", "2"]]);
  expect(readVariables(file)).toEqual({ A: "2", B: "x y" });
});
