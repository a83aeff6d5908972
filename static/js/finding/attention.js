// Tells of answers that nobody is looking at, and tells the server of those that were seen.

import { command, on } from "../socket.js";
import { refresh, show } from "./sidebar.js";
import { isOpen, unread } from "./unread.js";

const TOAST_MS = 8000;
const HEAD_START_MS = 1000;
const CLAIM_MS = 120_000;
const scroller = document.getElementById("scroller");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const seen = new Set(); // Chats that were read, on any device, since their last toast.
let marking;

async function markSeen() {
  if (marking || document.hidden || ![...unread.values()].some(isOpen)) return;
  const last = scroller.querySelector("#messages > :last-child");
  if (last?.getBoundingClientRect().top > innerHeight) return;
  if (!scroller.checkVisibility({ visibilityProperty: true })) return;
  marking = true;
  await command("update", { unread: false });
  marking = false;
}

// All tabs hear of it. The first to claim it deals with it, and a visible one is first.
async function announce({ dataset, href, pathname, children: [title, preview] }) {
  if (window.Notification?.permission !== "granted") return;
  const away = document.hidden;
  if (away) await pause(HEAD_START_MS);
  const tag = `notification ${dataset.id}`;
  navigator.locks.request(tag, { ifAvailable: true }, async (lock) => {
    if (lock && away && document.hidden && !seen.has(pathname)) {
      const worker = await navigator.serviceWorker.ready;
      const { href: icon } = document.querySelector("[rel=apple-touch-icon]");
      worker.showNotification(title.textContent, { body: preview.textContent, data: href, icon, tag });
    }
    if (lock) await pause(CLAIM_MS);
  });
}

new MutationObserver((changes) => {
  for (const toast of changes.flatMap((change) => [...change.addedNodes])) {
    setTimeout(() => toast.remove(), TOAST_MS);
    if (!toast.href) continue;
    seen.delete(toast.pathname);
    announce(toast);
  }
}).observe(document.getElementById("toasts"), { childList: true });

on("list", async (news) => {
  const before = new Map(unread);
  await show(news);
  for (const [id, url] of before) if (!unread.has(id)) seen.add(url);
  markSeen();
});
on("connected", async () => {
  if (document.hidden) command("hide", { hidden: true });
  await refresh();
  markSeen();
});
document.addEventListener("visibilitychange", () => {
  command("hide", { hidden: document.hidden });
  markSeen();
});
scroller.addEventListener("scroll", markSeen);
new ResizeObserver(markSeen).observe(document.getElementById("beside"));
