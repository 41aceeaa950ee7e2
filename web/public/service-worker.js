// The app opens offline so that drafts and unsent messages stay reachable. This worker never stores a chat.
const CACHE = "app";
const PAGE = "/";

self.addEventListener("install", (event) => {
  event.waitUntil(fetch(PAGE).then(keepPage));
  self.skipWaiting();
});

self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("fetch", (event) => {
  const { request } = event;
  const { pathname, searchParams } = new URL(request.url);
  if (pathname.startsWith("/assets/")) event.respondWith(asset(request));
  else if (request.mode === "navigate" && !pathname.startsWith("/api/") && !searchParams.has("token")) {
    event.respondWith(page(event));
  }
});

self.addEventListener("push", (event) => {
  const { title, text, path } = event.data.json();
  // The tag makes a chat's newer notification replace its older one.
  const options = { body: text, icon: "/icon-192.png", tag: path, renotify: true, data: path };
  event.waitUntil(self.registration.showNotification(title, options));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data));
});

async function show(path) {
  const windows = await self.clients.matchAll({ type: "window" });
  const open = windows.find(({ url }) => new URL(url).pathname === path);
  await (open ? open.focus() : self.clients.openWindow(path));
}

async function page(event) {
  try {
    const response = await fetch(event.request);
    // These statuses come from a proxy whose server is down.
    if (response.status >= 502) return (await caches.match(PAGE)) ?? response;
    // An app that cannot be stored still works online.
    event.waitUntil(keepPage(response.clone()).catch(() => {}));
    return response;
  } catch {
    return (await caches.match(PAGE)) ?? Response.error();
  }
}

/** An asset's name holds a hash of its content, so a stored copy is never stale. */
async function asset(request) {
  const cache = await caches.open(CACHE);
  const stored = await cache.match(request, { ignoreVary: true });
  if (stored) return stored;
  const response = await fetch(request);
  if (response.ok && !isPage(response)) await cache.put(request, response.clone());
  return response;
}

/** A page that differs from the stored one is a new version, whose assets replace the old ones. */
async function keepPage(response) {
  if (!response.ok || !isPage(response)) return;
  const html = await response.clone().text();
  if (html === (await (await caches.match(PAGE))?.text())) return;
  await caches.delete(CACHE);
  const cache = await caches.open(CACHE);
  await cache.addAll([...new Set(html.match(/\/assets\/[^"]+/g))]);
  await cache.put(PAGE, response);
}

function isPage(response) {
  return response.headers.get("content-type")?.startsWith("text/html") === true;
}
