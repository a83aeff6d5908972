// Stores nothing. Every page comes from the server, or else this says that there is no connection.

const offline = {{ offline }};

addEventListener("install", (event) => {
  skipWaiting();
  // Where the browser can be told so, a page's own requests never wake this worker.
  const routes = ["cors", "no-cors", "same-origin"].map((requestMode) => ({
    condition: { requestMode },
    source: "network",
  }));
  event.waitUntil(event.addRoutes?.(routes));
});

// A page is then asked for while the worker starts.
addEventListener("activate", (event) => event.waitUntil(registration.navigationPreload.enable()));

addEventListener("fetch", (event) => {
  if (event.request.mode === "navigate" && event.request.method === "GET") {
    event.respondWith(page(event));
  }
});

async function page({ preloadResponse, request }) {
  try {
    return (await preloadResponse) ?? (await fetch(request));
  } catch {
    const headers = { "Content-Type": "text/html", "Content-Security-Policy": offline.policy };
    return new Response(offline.page, { status: 503, headers });
  }
}

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data));
});

async function show(url) {
  const tabs = await clients.matchAll({ type: "window", includeUncontrolled: true });
  const open = tabs.find((tab) => tab.url.split("?")[0] === url);
  return open ? open.focus() : clients.openWindow(url);
}
