// The unread chats, and their number on the bell.

const badge = document.getElementById("unread");

/** Their addresses, by id. Call `count` after a change. */
export const unread = new Map(Object.entries(JSON.parse(badge.nextElementSibling.textContent)));

export function isOpen(url) {
  return decodeURIComponent(url) === decodeURIComponent(location.pathname.split("/-/")[0]);
}

export function count() {
  const { length } = [...unread.values()].filter((url) => document.hidden || !isOpen(url));
  badge.firstElementChild.textContent = length > 99 ? "99+" : length;
  badge.hidden = !length;
  navigator.setAppBadge?.(length).catch(() => {});
}

document.getElementById("latest").addEventListener("htmx:after:swap", ({ currentTarget }) => {
  if (!currentTarget.querySelector("form")) unread.clear(); // There is none left to mark.
  count();
});
count();

const allow = document.getElementById("allow-notifications");
const offer = () => (allow.hidden = !isSecureContext || window.Notification?.permission !== "default");
allow.onclick = () => Notification.requestPermission().then(offer);
offer();
