import { expect, test } from "vitest";
import { directToLoopback, proxyFor } from "./proxy.ts";

test.each([
  ["https://api.vendor.invalid", "", true],
  ["https://api.vendor.invalid", "other.invalid, .Vendor.invalid", false],
  ["https://api.vendor.invalid", "vendor.invalid:443", false],
  ["https://api.vendor.invalid", "vendor.invalid:8443 dor.invalid", true],
  ["https://api.vendor.invalid", "*", false],
  ["https://192.0.2.7:11434", "192.0.2.0/24", false],
  ["https://192.0.2.7:11434", "192.0.2.7:11434", false],
  ["https://192.0.2.7", "192.0.2.8,192.0.2.128/25,192.0.2.0/99,::1", true],
  ["https://[2001:db8::7]", "2001:db8::/32", false],
  ["https://localhost", "", false],
  ["https://[::1]", "", false],
  ["https://0.0.0.0", "", false],
  ["http://api.vendor.invalid", "", false],
])("%s with NO_PROXY=%j goes through HTTPS_PROXY: %s", (url, NO_PROXY, isProxied) => {
  const proxy = proxyFor(new URL(url), { HTTPS_PROXY: "proxy.invalid:3128", NO_PROXY });
  expect(proxy?.host).toBe(isProxied ? "proxy.invalid:3128" : undefined);
});

test("a proxy that cannot be used is named without its value", () => {
  const url = new URL("https://api.vendor.invalid");
  expect(() => proxyFor(url, { https_proxy: "socks5://me:secret@proxy.invalid" })).toThrow(/^HTTPS_PROXY(?!.*secret)/);
  expect(proxyFor(url, { ALL_PROXY: "socks5://proxy.invalid" })).toBeNull();
});

test("programs keep the user's exceptions, and get loopback as one more", () => {
  const all = ".corp.invalid,localhost,127.0.0.1,::1";
  const env = { HTTP_PROXY: "proxy.invalid", NO_PROXY: ".corp.invalid, localhost" };
  expect(directToLoopback(env)).toEqual({ NO_PROXY: all, no_proxy: all });
  expect(directToLoopback({})).toEqual({});
});
