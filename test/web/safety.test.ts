import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { bash, other } from "../harness/index.ts";
import { log, say, sharedWeb, textOf } from "./app.ts";
import { phone } from "./chromium.ts";

const web = sharedWeb();
const markup = '<b id="raw">bold</b><img src="/raw.png">';

test("markup from the user, the model, a tool and a file stays text", async () => {
  const { page } = await web.openChat(phone, { model: other, name: markup, files: { "page.html": markup } });
  const fetched = [];
  page.on("request", (request) => request.resourceType() === "image" && fetched.push(request.url()));
  const picture = `${web.it.api.url}/picture.png`;
  const reply = `${markup}\n\n<div>${markup}</div>\n\n[script](javascript:void(0)) [hidden](JaVa&#115;cript:void(0)) [data](data:text/html,x) ![chart](${picture})`;
  web.it.api.next(bash("cat page.html"), reply);
  await say(page, markup);

  await log(page)
    .getByRole("button", { name: /cat page\.html/ })
    .click();
  await expect.poll(async () => (await log(page).textContent()).split(markup)).toHaveLength(5);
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
  const page = await web.load("/usage");
  expect(page.url()).toBe(`${web.it.url}/usage`);
  expect(await page.context().cookies()).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);
  const readable = await page.evaluate(() => document.cookie + JSON.stringify([localStorage, sessionStorage]));
  const [{ value }] = await page.context().cookies();
  expect([web.it.token, value].filter((secret) => readable.includes(secret))).toEqual([]);
});

test("the cookie that a server on another port is sent gives it no rights, and a lost key is replaced", async () => {
  const t = web.it;
  const { page, chat } = await web.openChat(undefined, { model: other });
  const devServer = createServer((request, response) => response.end(request.headers.cookie)).listen(0, "127.0.0.1");
  onTestFinished(() => devServer.close().closeAllConnections());
  await once(devServer, "listening");
  const cookie = await (await page.goto(`http://127.0.0.1:${devServer.address().port}/`)).text();
  const shell = `/api/chats/${chat.id}/shell`;
  const statusOf = async (route, more) =>
    (await t.request(...route.split(" "), undefined, { authorization: "", cookie, ...more })).status;
  const download = `GET /api/chats/${chat.id}/export?format=json`;
  expect(await statusOf(download)).toBe(200);
  for (const route of ["GET /api/chats", "POST /api/pairings", "POST /api/tokens", `PUT ${shell}`, "POST /sign-out"])
    expect([route, await statusOf(route), await statusOf(route, { "device-key": "1" })]).toEqual([route, 401, 401]);
  const socket = new WebSocket(t.url.replace("http", "ws") + shell, "device-key.1", { headers: { cookie } });
  await expect(once(socket, "open")).rejects.toThrow("401");

  const ids = async () => (await t.get("/api/devices")).items.map(({ id }) => id).sort();
  const before = await ids();
  await page.goto("/healthz");
  await page.evaluate(() => localStorage.clear());
  await page.goto("/");
  await page.getByLabel("Token").fill(t.token);
  await page.keyboard.press("Enter");
  await page.getByRole("navigation", { name: "Sidebar" }).getByRole("link", { name: "New chat" }).first().waitFor();
  expect([await ids(), await statusOf(download)]).toEqual([before, 401]);
});

test("the page's policy allows only its own scripts and images", async () => {
  const { headers } = await web.it.request("GET", "/");
  const policy = headers.get("content-security-policy");
  expect(policy).toContain("default-src 'self'");
  expect(policy.replace(/style-src[^;]*/, "")).not.toMatch(/unsafe|\*|https?:/);
});
