// What every page with a list of chats has.

import { refresh } from "./sidebar.js";

const POLL_MS = 3000;

// A page that has no socket asks: while a chat runs, and when its reader comes back.
if (!document.getElementById("chat")) {
  const refreshIfSeen = () => document.hidden || refresh();
  setInterval(() => document.querySelector(".lists .running") && refreshIfSeen(), POLL_MS);
  document.addEventListener("visibilitychange", refreshIfSeen);
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest(
    "[data-at] > button, [data-sets], [data-rename], [data-exports], [data-delete]",
  );
  if (button) (await import("./row_menu.js")).press(button);
});
