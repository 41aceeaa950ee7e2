import { expect, test } from "vitest";
import { claudePlan, signIn, withoutKey } from "../harness/claude-login.ts";
import { flawsOf, log, marks, say, sharedWeb, textOf, visit } from "./app.ts";
import { phone } from "./chromium.ts";

const web = sharedWeb({ env: withoutKey });

test("the demo's welcome page names no payer", async () => {
  const page = await web.newPage(phone);
  await page.route("**/api/status", async (route) =>
    route.fulfill({ json: { ...(await web.it.get("/api/status")), demo: true } }),
  );
  await page.goto(`/?token=${web.it.token}`);
  await textOf(page.getByRole("region", { name: "Who pays" })).toMatch(/^Who pays ?Nobody, in the demo\.$/);
});

test("the welcome page, a turn, Settings and Usage say that a plan pays, and how much of it is used", async () => {
  signIn(web.it);
  const page = await web.open("/", phone);
  await textOf(page.getByRole("main")).toContain("Paid by your Claude Max plan.");

  web.it.api.use(() => ({ text: "Hello.", claudePlan: claudePlan(0.85) }));
  await visit(page, `/chats/${(await web.it.chat()).id}`);
  await say(page, "Hi");
  await textOf(log(page).locator("footer")).toMatch(/85% used, resets [A-Z].*Claude Max plan.*would have cost \$/);
  await marks(page).click();
  await textOf(page.getByRole("dialog")).toMatch(/PayerClaude Max planWould have cost\$.*Weekly limit 10% used/);

  await visit(page, "/settings");
  await textOf(page.getByRole("main")).toMatch(/Claude Max plan\.5-hour limit 85% used, resets [A-Z]/);
  await visit(page, "/usage");
  await textOf(page.getByRole("main")).toMatch(/Estimated cost\$0\.00Turns.*which would have cost \$.*85% used/);
  expect(await flawsOf(page)).toEqual([]);
});
