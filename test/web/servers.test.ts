import { describe, expect, test } from "vitest";
import { install } from "../harness/index.ts";
import { hasPostgres } from "../harness/postgres.ts";
import { button, flawsOf, sharedWeb, textOf } from "./app.ts";
import { phone } from "./chromium.ts";

describe.skipIf(!hasPostgres)("the settings of several servers", () => {
  const web = sharedWeb({ database: "postgres" });

  test("list them, and drain and resume one", async () => {
    const second = await install({ env: { THROUGHLINE_DATABASE_URL: web.it.env.THROUGHLINE_DATABASE_URL } });
    const { name } = (await second.get("/api/nodes")).items.find(({ current }) => current);
    const page = await web.open("/settings", phone);
    const row = page.getByRole("listitem").filter({ hasText: name });
    await textOf(row).toContain("Serving");
    await textOf(page.getByRole("listitem").filter({ hasText: "This server" })).not.toContain(name);

    await button(page, `Drain ${name}`).click();
    await textOf(row).toContain("Drained");
    await expect.poll(async () => (await second.request("GET", "/readyz")).status).toBe(503);
    expect(await flawsOf(page)).toEqual([]);
    await button(page, `Resume ${name}`).click();
    await expect.poll(async () => (await second.request("GET", "/readyz")).status).toBe(200);
    await second.stop();
    await textOf(row).toContain("Stopped");
  });
});
