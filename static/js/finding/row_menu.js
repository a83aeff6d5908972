// Renames, pins, finishes, exports and deletes a chat, from its row's menu or from the header.

import { show } from "./sidebar.js";
import { isOpen } from "./unread.js";

const menu = document.getElementById("row-menu");
const items = () => [...menu.querySelectorAll("button:not([hidden])")];
let row;

/** Resolves with whether it was done. If not, `place` says why. */
async function change(url, fields, place) {
  const headers = { "X-CSRFToken": document.querySelector("[name=csrfmiddlewaretoken]").value };
  const request = { method: fields ? "PATCH" : "DELETE", headers, body: JSON.stringify(fields) };
  const response = await fetch(`${url}/-/row`, { ...request, redirect: "manual" }).catch(() => null);
  if (response?.type === "opaqueredirect") return location.reload(); // To sign in again.
  const reply = await response?.json().catch(() => null);
  const problem = place.querySelector(".problem");
  problem.textContent = reply?.detail ?? menu.dataset.offline;
  problem.hidden = response?.ok;
  if (response?.ok) show(reply);
  return response?.ok;
}

function ask(id, submit) {
  const dialog = document.getElementById(id);
  menu.hidePopover();
  dialog.querySelector(".problem").hidden = true;
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    if (await submit(dialog)) dialog.close();
  };
  dialog.showModal();
  return dialog;
}

export async function press(button) {
  if (button.matches("[data-at] > *")) return open(button);
  const link = menu.contains(button) && row.firstChild;
  const url = link ? link.pathname : location.pathname;
  const name = (link || document.querySelector("#header h1")).textContent;
  if (button.dataset.sets) {
    if (await change(url, JSON.parse(button.dataset.sets), menu)) menu.hidePopover();
  } else if (button.dataset.exports) {
    const href = `${url}/-/export.${button.dataset.exports}`;
    Object.assign(document.createElement("a"), { href, download: "" }).click();
    menu.hidePopover();
  } else if ("rename" in button.dataset) {
    const input = document.querySelector("#rename input");
    input.value = name;
    ask("rename", (dialog) => change(url, { name: input.value }, dialog));
    input.select();
  } else if ("delete" in button.dataset) {
    const dialog = ask("confirm-delete", async () => {
      if (!(await change(url, undefined, dialog))) return;
      if (isOpen(url)) document.querySelector(".brand").click();
      return true;
    });
    dialog.querySelector("strong").textContent = name;
  }
}

function open(button) {
  row = button.parentNode;
  for (const item of menu.children) item.hidden = !row.matches(item.dataset.for ?? "*");
  menu.lastElementChild.hidden = true;
  button.focus(); // Closing the menu returns to it.
  menu.showPopover();
  const { bottom, right } = button.getBoundingClientRect();
  menu.style.top = `${Math.min(bottom, innerHeight - menu.offsetHeight - 80)}px`;
  menu.style.left = `${Math.max(0, right - menu.offsetWidth)}px`;
  items()[0].focus();
}

menu.addEventListener("keydown", (event) => {
  const at = items().indexOf(event.target);
  const to = { ArrowDown: (at + 1) % items().length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
  if (event.key === "Tab") menu.hidePopover();
  if (to === undefined) return;
  event.preventDefault();
  items().at(to).focus();
});
