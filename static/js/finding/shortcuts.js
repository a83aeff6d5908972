// Keyboard shortcuts. While someone types, only those with Ctrl or ⌘ apply.

const isApple = /Mac|iP/.test(navigator.platform); // There, Ctrl-K edits text.
const sheet = document.getElementById("shortcuts");
const singleKeys = sheet.querySelector("input");
const get = (selector) => document.querySelector(selector);

const WITH_MODIFIER = { k: togglePalette, ".": () => get("#activity button")?.click() };
const ALONE = {
  n: () => get(".brand").click(),
  s: () => get("#search").click(),
  m: () => get("#composer textarea")?.focus(),
  j: () => step(1),
  k: () => step(-1),
  "?": () => sheet.showModal(),
};

async function togglePalette() {
  const palette = get("#palette");
  if (palette.open) return palette.close();
  palette.firstElementChild.value = "";
  palette.showModal(); // At once, so that it takes the next key.
  (await import("./palette.js")).fill();
}
get("#find").onclick = togglePalette;

function step(by) {
  const links = [...document.querySelectorAll(".lists [data-at] a:not(details:not([open]) *)")];
  const link = links[links.findIndex(({ ariaCurrent }) => ariaCurrent) + by];
  if (!link) return;
  sessionStorage.stepped = "1";
  link.click();
}

// The composer would take the focus, and with it the next step's key.
if (sessionStorage.stepped) {
  delete sessionStorage.stepped;
  get("[autofocus]:not(dialog *)")?.removeAttribute("autofocus");
  addEventListener("DOMContentLoaded", () => (get(".lists [aria-current]") ?? get("#header a"))?.focus());
}

addEventListener("keydown", (event) => {
  const { target, key = "", ctrlKey, metaKey, altKey, shiftKey } = event;
  if (event.defaultPrevented || event.isComposing || event.keyCode === 229 || altKey) return;
  const covered = get("dialog[open], :popover-open");
  if (key === "Escape" && !covered && target.matches("#composer textarea")) target.blur();
  const typing = target.isContentEditable || target.matches("input, textarea, select");
  const action =
    ctrlKey || metaKey
      ? metaKey === isApple && ctrlKey !== metaKey && !shiftKey && WITH_MODIFIER[key.toLowerCase()]
      : singleKeys.checked && !typing && !covered && ALONE[key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
});

singleKeys.checked = localStorage.singleKeys !== "false";
singleKeys.onchange = () => (localStorage.singleKeys = singleKeys.checked);
if (isApple) for (const key of document.querySelectorAll(".modifier")) key.textContent = "⌘";
