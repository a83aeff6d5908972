// What every page with a list of chats has.

import "./beside.js";
import "./sidebar.js";

document.addEventListener("click", async ({ target }) => {
  const button = target.closest(
    "[data-at] > button, [data-sets], [data-rename], [data-exports], [data-delete]",
  );
  if (button) (await import("./row_menu.js")).press(button);
});
