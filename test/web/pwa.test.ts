import { expect, test } from "vitest";
import { pushSubscriber, startReceiver } from "../automation/receiver.ts";
import { other } from "../harness/index.ts";
import { button, flawsOf, sharedWeb } from "./app.ts";
import { phone } from "./chromium.ts";

const web = sharedWeb({ fullBrowser: true });

test("Chromium finds nothing against installing the app", async () => {
  const page = await web.open("/", phone);
  const devtools = await page.context().newCDPSession(page);
  const { installabilityErrors } = await devtools.send("Page.getInstallabilityErrors");
  // A test's profile is a private one.
  expect(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito")).toEqual([]);
  const { errors, data } = await devtools.send("Page.getAppManifest");
  expect(errors).toEqual([]);
  for (const { src } of JSON.parse(data).icons)
    expect((await page.request.get(src)).headers()["content-type"]).toBe("image/png");
});

test("a webhook and this browser are added, and a push is shown with its link", async () => {
  const [receiver, pushService, subscriber] = [await startReceiver(), await startReceiver(), pushSubscriber()];
  const page = await web.open("/automation/notifications");
  await page.getByLabel("URL", { exact: true }).fill(`${receiver.url}/alerts`);
  await button(page, "Add the webhook").click();
  await button(page.getByRole("listitem").filter({ hasText: "ntfy" }), "Send a test").click();
  await expect.poll(receiver.json).toMatchObject([{ topic: "alerts" }]);

  // A real subscription needs the browser maker's push service, so the test plays that part.
  await page.context().grantPermissions(["notifications"]);
  const subscription = { endpoint: `${pushService.url}/device`, keys: subscriber.keys };
  await page.evaluate((given) => {
    PushManager.prototype.subscribe = async () => ({ ...given, toJSON: () => given });
  }, subscription);
  await button(page, "Notify this browser").click();
  await page.getByText("(this one)").waitFor();
  expect(await flawsOf(page)).toEqual([]);
  const chat = await web.it.chat(undefined, { model: other });
  await web.it.say(chat, "pushed");
  await expect.poll(() => pushService.got.length).toBe(1);

  const devTools = await page.context().newCDPSession(page);
  const registered = new Promise((resolve) =>
    devTools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations: [first] }) => first && resolve(first)),
  );
  await devTools.send("ServiceWorker.enable");
  const data = JSON.stringify(subscriber.read(pushService.got[0].body));
  await devTools.send("ServiceWorker.deliverPushMessage", {
    origin: web.it.url,
    registrationId: (await registered).registrationId,
    data,
  });
  const shown = () =>
    page.evaluate(async () =>
      (await (await navigator.serviceWorker.ready).getNotifications()).map(({ title, body, data }) => [
        title,
        body,
        data,
      ]),
    );
  await expect.poll(shown).toEqual([["Done: pushed", "You said: pushed", `/chats/${chat.id}`]]);
});
