import { expect, test } from "vitest";
import { bash, other } from "../harness/index.ts";
import { log, say, sharedWeb, textOf } from "./app.ts";
import { phone } from "./chromium.ts";

const web = sharedWeb();
const markup = '<b id="raw">bold</b><img src="/raw.png">';

test("markup from the user, the model, a tool and a file stays text", async () => {
  const { page } = await web.openChat(phone, { name: markup, files: { "page.html": markup } });
  const fetched = [];
  page.on("request", (request) => request.resourceType() === "image" && fetched.push(request.url()));
  const picture = `${web.it.api.url}/picture.png`;
  const reply = `${markup}\n\n<div>${markup}</div>\n\n[script](javascript:void(0)) [hidden](JaVa&#115;cript:void(0)) [data](data:text/html,x) ![chart](${picture})`;
  web.it.api.next(bash("cat page.html"), reply);
  await say(page, markup);

  expect((await log(page).textContent()).split(markup)).toHaveLength(5);
  await textOf(page.getByRole("heading", { level: 1 })).toBe(markup);
  expect(await page.locator("#raw").count()).toBe(0);
  const links = await log(page)
    .getByRole("link")
    .evaluateAll((all) => all.map((link) => [link.textContent, link.href]));
  expect(links).toEqual([["chart", picture]]);
  expect(fetched.filter((url) => url.endsWith(".png"))).toEqual([]);
});

test("Markdown nested beyond reason does not take the page down", async () => {
  const { page } = await web.openChat(undefined, { model: other });
  web.it.api.next(`${">".repeat(20_000)} deep`, `${"> ".repeat(600)} deeper`);
  await say(page, "nest");
  await say(page, "again");
  await textOf(log(page)).toMatch(/deep.*deeper/s);
});

test("the token leaves the address, and the cookie is out of a script's reach", async () => {
  const page = await web.open("/usage");
  expect(page.url()).toBe(`${web.it.url}/usage`);
  expect(await page.context().cookies()).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);
  const readable = await page.evaluate(() => document.cookie + JSON.stringify([localStorage, sessionStorage]));
  const [{ value }] = await page.context().cookies();
  expect([web.it.token, value].filter((secret) => readable.includes(secret))).toEqual([]);
});

test("the page's policy allows only its own scripts and images", async () => {
  const { headers } = await web.it.request("GET", "/");
  const policy = headers.get("content-security-policy");
  expect(policy).toContain("default-src 'self'");
  expect(policy.replace(/style-src[^;]*/, "")).not.toMatch(/unsafe|\*|https?:/);
});
