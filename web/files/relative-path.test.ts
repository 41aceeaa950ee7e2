import { expect, test } from "vitest";
import { resolvePath } from "./relative-path.ts";

test.each([
  ["img/a%20b.png?raw=1", "docs/img/a b.png"],
  ["./100%.md#top", "docs/100%.md"],
  ["../README.md", "README.md"],
  ["/src/", "src"],
  ["#usage", "docs/guide.md"],
  ["../../secret", null],
  ["%2e%2e/%2e%2e/secret", null],
  ["//example.test/a.png", null],
  ["https://example.test/a.png", null],
  ["javascript:alert(1)", null],
])("in docs/guide.md, %s names %s", (href, path) => {
  expect(resolvePath("docs/guide.md", href)).toBe(path);
});
