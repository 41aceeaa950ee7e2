import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { client, clientSecret, startOpenIdProvider } from "../trust/openid-provider.ts";
import { button, flawsOf, sharedWeb, textOf } from "./app.ts";
import { desktop, phone } from "./chromium.ts";

const provider = await startOpenIdProvider();
afterAll(provider.close);

const configWith = (...allowedUsers) => ({ signIn: { ...client, issuer: provider.issuer, allowedUsers } });
const allowed = ["Owner@example.com", "unverified@example.com", "sub:by-id"];

describe("a server with OpenID Connect", () => {
  const web = sharedWeb({ config: configWith(...allowed), env: { CLIENT_SECRET: clientSecret }, serviceWorker: true });
  beforeAll(() => provider.register(web.it.url));

  async function signedOutPage(device) {
    const page = await web.newPage(device);
    await page.context().clearCookies();
    return page;
  }

  async function signInAs(user) {
    const page = await signedOutPage(desktop);
    await page.goto("/");
    await page.getByRole("link", { name: "Sign in with your account" }).click();
    await page.locator("[name=user]").fill(user);
    await page.keyboard.press("Enter");
    return page;
  }

  const users = async () => (await web.it.get("/api/devices")).items.map(({ user }) => user);

  test.each(["stranger", "unverified"])("%s is refused, and told so", async (user) => {
    const page = await signInAs(user);
    await textOf(page.getByRole("alert")).toContain("not allowed");
    expect(await flawsOf(page)).toEqual([]);
    expect(await users()).toEqual([]);
  });

  test("a return from the provider that this browser did not ask for signs nobody in", async () => {
    const page = await signedOutPage(desktop);
    await page.goto("/sign-in/openid");
    await page.goto("/sign-in/openid/callback?code=made-up&state=made-up");
    await textOf(page.getByRole("alert")).toContain("did not go through");
    expect(await users()).toEqual([]);
  });

  test("an allowed user comes in by address or by id, and is out once the list drops them", async () => {
    for (const user of ["by-id", "owner"]) await (await signInAs(user)).getByLabel("Folder path").waitFor();
    expect(await users()).toEqual(["owner@example.com", "sub:by-id"]);
    web.it.configure(configWith("owner@example.com"));
    await web.it.restart();
    expect(await users()).toEqual(["owner@example.com"]);
    expect(JSON.stringify(web.it.logs)).not.toContain(clientSecret);
  });

  test("a code pairs one phone, which is then listed and can be revoked", async () => {
    const desk = await web.open("/settings");
    await button(desk, "Pair a phone").click();
    await desk.getByRole("img", { name: "QR code" }).waitFor();
    expect(await flawsOf(desk)).toEqual([]);
    const link = await desk.getByRole("dialog").locator("code").textContent();

    const pocket = await signedOutPage(phone);
    await pocket.goto(link);
    await pocket.getByLabel("Folder path").waitFor();
    expect(pocket.url()).toBe(`${web.it.url}/`);
    const [{ id }] = (await web.it.get("/api/devices")).items;

    await textOf(desk.getByRole("dialog")).toMatch(/It worked: .+ is paired/);
    await button(desk, "Close").click();
    await button(desk, /^Revoke/)
      .first()
      .click();
    await pocket.getByLabel("Token").fill(link);
    await button(pocket, "Sign in").click();
    await textOf(pocket.getByRole("alert")).toContain("has been used");
    expect((await web.it.get("/api/devices")).items.map((device) => device.id)).not.toContain(id);
  });

  test("the settings back the data up, and verify it", async () => {
    const page = await web.open("/settings", phone);
    const section = page.getByRole("region", { name: "Backups" });
    await button(section, "Back up now").click();
    await textOf(section.getByRole("list")).toContain(`${web.it.dataFolder}/backups/`);
    await button(section, "Verify the data").click();
    await textOf(section.getByRole("status")).toContain("are sound");
    expect(await flawsOf(page)).toEqual([]);
  });
});
